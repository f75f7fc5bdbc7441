// Does the same work 30 calls deep without end, and prints the microseconds that each lap took.
public class Laps {
  static volatile int sink;

  static int down(int depth) {
    if (depth > 0) return down(depth - 1) + 1;
    int x = sink;
    for (int i = 0; i < 4000000; ++i) x = (x * 33 + i) & 0xffffff;
    return x;
  }

  public static void main(String[] arguments) {
    while (true) {
      long start = System.nanoTime();
      sink = down(30);
      System.out.println((System.nanoTime() - start) / 1000);
    }
  }
}
