<?php
// Spends 60% of its time in parse, 30% in Page->render and 10% in Log::flush. Usage: shares.php SECONDS [MODE]
// Modes: `callback` runs it through a built-in function, `generator` and `fiber` in one, `deep` 30 frames down,
// and `compress` runs zlib. Under php-fpm it serves one short request.

function parse() {
    for ($number = 0, $total = 0; $number < 240000; $number++) $total += $number & 3;
}

class Page {
    function render() {
        for ($number = 0, $total = 0; $number < 120000; $number++) $total += $number & 3;
    }
}

class Log {
    static function flush() {
        for ($number = 0, $total = 0; $number < 40000; $number++) $total += $number & 3;
    }
}

function seconds() {
    $usage = getrusage();
    return $usage['ru_utime.tv_sec'] + $usage['ru_utime.tv_usec'] / 1e6;
}

function serve($seconds) {
    for ($end = seconds() + $seconds; seconds() < $end;) {
        parse();
        (new Page)->render();
        Log::flush();
    }
}

function descend($depth, $seconds) {
    $depth ? descend($depth - 1, $seconds) : serve($seconds);
}

function produce($seconds) {
    yield serve($seconds);
}

function compress($seconds) {
    for ($data = random_bytes(1 << 20); seconds() < $seconds;) gzdeflate($data);
}

function main($seconds, $mode = '') {
    echo "ready\n";
    match ($mode) {
        'callback' => array_map(fn($each) => serve($each), [$seconds]),
        'generator' => iterator_to_array(produce($seconds)),
        'fiber' => (new Fiber('serve'))->start($seconds),
        'deep' => descend(27, $seconds),
        'compress' => compress($seconds),
        default => serve($seconds),
    };
}

main(...array_slice($argv ?? ['', 0.02], 1));
