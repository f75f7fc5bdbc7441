# Spends 60% of its time in parse, 30% in Page#render and 10% in Log.flush. Usage: shares.rb SECONDS [MODE]
# Modes: `threads` and `forks` run it in three workers, `callback` in a block under a C function, `fiber` in one,
# `deep` 30 frames down, and `compress` runs zlib, which gives up the lock.

def parse(number = 120_000, total = 0)
  total += number & 3 while (number -= 1) > 0
end

class Page
  def render(number = 60_000, total = 0)
    total += number & 3 while (number -= 1) > 0
  end
end

module Log
  def self.flush(number = 20_000, total = 0)
    total += number & 3 while (number -= 1) > 0
  end
end

def running? = Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID) < $end

def serve
  while running?
    parse
    Page.new.render
    Log.flush
  end
end

def descend(depth) = depth > 0 ? descend(depth - 1) : serve

def compress
  require "zlib"
  data = Random.bytes(1 << 20)
  Zlib.deflate(data) while running?
end

def main(seconds, mode = "")
  $end = Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID) + seconds.to_f
  puts "ready"
  $stdout.flush
  case mode
  when "threads" then Array.new(3) { Thread.new { serve } }.each(&:join)
  when "forks" then 3.times { fork { serve } } && Process.waitall
  when "callback" then [1].sort_by { serve }
  when "fiber" then Fiber.new { serve }.resume
  when "deep" then descend(27)
  when "compress" then compress
  else serve
  end
end

main(*ARGV)
