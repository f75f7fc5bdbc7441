# Spends 60% of its time in parse, 30% in Page::render and 10% in flush. Usage: shares.pl SECONDS [MODE]
# Modes: `threads` and `forks` run it in three workers, `callback` in a closure under an extension, `sort` in a
# comparison, `deep` 30 frames down, and `compress` runs zlib.

sub parse {
    my $total = 0;
    $total += $_ & 3 for 1 .. 60000;
}

sub Page::render {
    my $total = 0;
    $total += $_ & 3 for 1 .. 30000;
}

sub flush {
    my $total = 0;
    $total += $_ & 3 for 1 .. 10000;
}

sub serve {
    while ((times)[0] < $ARGV[0]) {
        parse();
        eval { Page->render };
        flush();
    }
}

sub descend { $_[0] ? descend($_[0] - 1) : serve() }

sub compress {
    require Compress::Zlib;
    my $data = pack "N*", map { rand 2**32 } 1 .. 100000;
    Compress::Zlib::compress($data) while (times)[0] < $ARGV[0];
}

sub main {
    my $mode = shift // "";
    $| = 1;
    print "ready\n";
    if ($mode eq "threads") {
        require threads;
        $_->join for map { threads->create(\&serve) } 1 .. 3;
    } elsif ($mode eq "forks") {
        fork or serve(), exit for 1 .. 3;
        1 while wait > 0;
    } elsif ($mode eq "callback") {
        require List::Util;
        List::Util::first(sub { serve($mode) }, 1);
    } elsif ($mode eq "sort") {
        my @sorted = sort { serve() } 1, 2;
    } elsif ($mode eq "deep") {
        descend(27);
    } elsif ($mode eq "compress") {
        compress();
    } else {
        serve();
    }
}

main($ARGV[1]);
