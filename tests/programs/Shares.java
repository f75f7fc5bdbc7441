package com.example;

import java.util.function.LongUnaryOperator;
import java.util.zip.Deflater;

// usage: Shares WORKLOAD SECONDS, where 0 is for ever. It prints "warm" after some rounds.
// Tests find lines by the comments at their ends.
public class Shares {
  static volatile long sink;

  // The same loop three times over, so that time goes by the number of rounds: 60%, 30% and 10%.
  static long large(long x, long rounds) {
    for (long i = 0; i < rounds; i++) x = (x ^ x >>> 7) * 31 + 1; // large's loop
    return x;
  }

  static long medium(long x, long rounds) {
    for (long i = 0; i < rounds; i++) x = (x ^ x >>> 7) * 31 + 1;
    return x;
  }

  static long small(long x, long rounds) {
    for (long i = 0; i < rounds; i++) x = (x ^ x >>> 7) * 31 + 1;
    return x;
  }

  static long shares(long x) {
    // Uneven, so that the rounds do not fall in step with the samples.
    long rounds = 5000 + (x & 4095);
    return small(medium(large(x, 6 * rounds), 3 * rounds), rounds);
  }

  static long inner(long x) {
    return large(x, 20000); // inner's call
  }

  static long middle(long x) {
    return inner(x) + 1; // middle's call
  }

  static long outer(long x) {
    LongUnaryOperator step = value -> middle(value);
    return step.applyAsLong(x) + 1; // outer's call
  }

  static final byte[] TEXT = new byte[1 << 14];

  static long deflate(long x) {
    for (int i = 0; i < TEXT.length; i += 16) TEXT[i] = (byte) (x += x >>> 3 ^ i);
    Deflater deflater = new Deflater();
    deflater.setInput(TEXT);
    deflater.finish();
    x += deflater.deflate(new byte[TEXT.length]);
    deflater.end();
    return x;
  }

  static long round(String workload, long x) {
    if (workload.equals("shares")) return shares(x);
    return workload.equals("chain") ? outer(x) : deflate(x); // round's call
  }

  public static void main(String[] arguments) {
    long nanos = Long.parseLong(arguments[1]) * 1_000_000_000L, start = System.nanoTime();
    for (long count = 0; nanos == 0 || System.nanoTime() - start < nanos; count++) {
      sink = round(arguments[0], sink); // main's call
      if (count == 1000) System.out.println("warm");
    }
  }
}
