# Does the same work 30 calls deep without end, and prints the microseconds that each lap took.
def down(depth)
  return down(depth - 1) + 1 if depth > 0
  x = i = 0
  x = (x * 33 + (i += 1)) & 0xffffff while i < 200_000
  x
end

def micros = Process.clock_gettime(Process::CLOCK_MONOTONIC, :microsecond)

$stdout.sync = true
loop do
  start = micros
  down(30)
  puts micros - start
end
