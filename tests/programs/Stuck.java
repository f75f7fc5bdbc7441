/** Threads that block for good. It prints "ready" once they have started. */
public class Stuck {
  static final Object LEDGER = new Object();

  static void enter() {
    synchronized (LEDGER) {
      System.exit(1);
    }
  }

  static void nap() {
    try {
      Thread.sleep(1_000_000);
    } catch (InterruptedException e) {
      System.exit(1);
    }
  }

  static void accept() {
    try {
      java.nio.channels.Pipe.open().source().read(java.nio.ByteBuffer.allocate(1));
    } catch (java.io.IOException e) {
      System.exit(1);
    }
  }

  public static void main(String[] arguments) {
    synchronized (LEDGER) {
      new Thread(Stuck::enter).start();
      new Thread(Stuck::accept).start();
      System.out.println("ready");
      nap();
    }
  }
}
