import java.util.Map;
import java.util.TreeMap;

// Compiled, interpreted and collector code, without end.
public class Busy {
  static int work() {
    Map<String, Integer> counts = new TreeMap<>();
    for (int i = 0; i < 50000; i++) counts.merge(Integer.toString(i * 7919 % 10007), 1, Integer::sum);
    return counts.keySet().stream().mapToInt(String::length).sum();
  }

  public static void main(String[] arguments) {
    while (work() > 0) {}
  }
}
