import java.io.OutputStream;
import javax.tools.ToolProvider;

// Runs javac with these arguments again and again, and prints a line after each time.
public class CompileLoop {
  public static void main(String[] arguments) {
    OutputStream nowhere = OutputStream.nullOutputStream();
    while (ToolProvider.getSystemJavaCompiler().run(null, nowhere, System.err, arguments) == 0) {
      System.out.println("compiled");
    }
  }
}
