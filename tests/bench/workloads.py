"""Busy programs for the benchmarks. Each function gives a command that runs for at least `seconds`."""
import random
import subprocess
from pathlib import Path

from harness import PROGRAMS, Bench

LAYERS = 30
FUNCTIONS_PER_LAYER = 200
CALLEES = 4
JAVA_UNIT = """class Unit{0}<T extends Comparable<T>> implements Iterable<T> {{
  enum Kind {{ LOW, HIGH }}
  interface Visitor<R> {{ R visit(Unit{0}<?> unit, Kind kind); }}
  private final Map<String, List<T>> groups = new TreeMap<>();
  public Iterator<T> iterator() {{ return groups.values().stream().flatMap(List::stream).sorted().iterator(); }}
  String describe(Kind kind, int limit) throws Exception {{
    try (AutoCloseable closer = groups::clear) {{
      for (Map.Entry<String, List<T>> group : groups.entrySet()) {{
        switch (kind) {{
          case LOW: limit -= group.getValue().size() * {0}; break;
          default: if (limit++ > {0}) return group.getKey() + ":" + limit;
        }}
      }}
    }}
    return new Visitor<String>() {{
      public String visit(Unit{0}<?> unit, Kind other) {{
        return groups.keySet().stream().filter(key -> key.length() > {0}).collect(Collectors.joining(other.name()));
      }}
    }}.visit(this, kind);
  }}
}}
"""



def flat(bench: Bench, seconds: int) -> list[str | Path]:
    return [bench.compile(PROGRAMS / "split.c", "split"), str(seconds)]


def deep_source() -> str:
    """6,000 functions in 30 layers. Each walk down them is random, so most stacks are seen only once."""
    choice = random.Random(1)
    lines = ["#include <stdlib.h>", "#include <unistd.h>", "static volatile unsigned long sink;"]
    for layer in reversed(range(LAYERS)):
        for index in range(FUNCTIONS_PER_LAYER):
            if layer == LAYERS - 1:
                body = f"for (int i = 0; i < {choice.randrange(50_000, 250_000)}; i++) sink += path;"
            else:
                callees = "".join(f"case {case}: f{layer + 1}_{choice.randrange(FUNCTIONS_PER_LAYER)}(path >> 2); break;"
                                  for case in range(CALLEES))
                body = f"switch (path % {CALLEES}) {{ {callees} }} sink += {index};"
            lines.append(f"__attribute__((noinline)) void f{layer}_{index}(unsigned long path) {{ {body} }}")
    roots = ", ".join(f"f0_{index}" for index in range(FUNCTIONS_PER_LAYER))
    lines.append(f"""static void (*const roots[])(unsigned long) = {{{roots}}};
        int main(int argc, char **argv) {{
          alarm(atoi(argv[argc - 1]));
          for (unsigned long state = 1;; state = state * 6364136223846793005ul + 1442695040888963407ul)
            roots[(state >> 33) % {FUNCTIONS_PER_LAYER}](state >> 5);
        }}""")
    return "\n".join(lines)


def deep(bench: Bench, seconds: int, frame_pointers: bool) -> list[str | Path]:
    """It ends by SIGALRM."""
    source = bench.scratch / "deep.c"
    source.write_text(deep_source())
    flags = ["-fno-omit-frame-pointer", "-mno-omit-leaf-frame-pointer"] if frame_pointers else []
    return [bench.compile(source, "deep_fp" if frame_pointers else "deep", "-O1", *flags), str(seconds)]


def cc1plus(bench: Bench, seconds: int) -> list[str | Path]:
    """Debian's compiler proper, on templates. It takes longer than asked, so the caller ends it."""
    unit = """struct T{0} {{ std::string s; int i; bool operator<(const T{0}& o) const {{ return i < o.i; }} }};
        int use{0}(std::vector<T{0}> v) {{
          std::map<T{0}, std::function<int(T{0})>> m;
          std::unordered_map<std::string, std::shared_ptr<T{0}>> u;
          std::stable_sort(v.begin(), v.end());
          for (auto& t : v) {{ m[t] = [t](T{0} x) {{ return x.i + t.i; }}; u[t.s] = std::make_shared<T{0}>(t); }}
          return m.size() + u.size();
        }}\n"""
    headers = "".join(f"#include <{name}>\n" for name in
                      ["algorithm", "functional", "map", "memory", "string", "unordered_map", "vector"])
    source = bench.scratch / "templates.cc"
    source.write_text(headers + "".join(unit.format(number) for number in range(seconds * 8)))
    expanded = source.with_suffix(".ii")
    subprocess.run(["g++", "-E", source, "-o", expanded], check=True)
    compiler = subprocess.run(["g++", "-print-prog-name=cc1plus"], check=True, capture_output=True, text=True)
    return [compiler.stdout.strip(), "-quiet", "-fpreprocessed", "-O2", expanded, "-o", "/dev/null"]


def binary_storm(bench: Bench) -> list[str | Path]:
    """It never ends."""
    program = bench.compile(PROGRAMS / "binary_storm.c", "binary_storm", "-Wl,--build-id=0x" + b"MARKMARK".hex())
    return [program, bench.scratch]


def mixed(bench: Bench, seconds: int) -> list[str | Path]:
    """A compiler, an interpreter, a database, a shell's short commands and deep stacks, in turns of a second."""
    cc1plus(bench, 1)
    (bench.scratch / "orders.sql").write_text(
        "CREATE TABLE t (k TEXT PRIMARY KEY); WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 60000)"
        " INSERT INTO t SELECT hex(randomblob(9)) FROM n;")
    turn = f"""sqlite3 :memory: < orders.sql
        timeout 0.3 g++ -O2 -c -o /dev/null templates.cc
        /usr/bin/python3 -c 'import json; [json.loads(json.dumps(list(range(i)))) for i in range(1200)]'
        ls -lR /usr/include | sort | gzip > /dev/null
        timeout 0.3 {deep(bench, 1, frame_pointers=True)[0]} 1"""
    return ["env", "-C", bench.scratch, "sh", "-c", f"for _ in $(seq {seconds}); do {turn}; done; true"]


def java_source(bench: Bench) -> Path:
    source = bench.scratch / "Units.java"
    source.write_text("import java.util.*;\nimport java.util.stream.*;\n" + "".join(map(JAVA_UNIT.format, range(40))))
    return source


def many_languages(bench: Bench) -> list[str | Path]:
    """g++, javac, the TypeScript compiler, Python's tokenizer and RDoc, for six seconds each, without end."""
    cc1plus(bench, 1)
    jobs = ["g++ -O2 -c -o /dev/null templates.cc",
            f"java {PROGRAMS}/CompileLoop.java -d units {java_source(bench)}",
            f"node {PROGRAMS}/typescript_loop.js",
            "/usr/bin/python3 -m tabnanny /usr/lib/python3",
            "rdoc --dry-run --quiet /usr/lib/ruby"]
    turn = "; ".join(f"timeout --foreground 6 {job}" for job in jobs)
    return ["env", "-C", bench.scratch, f"TMPDIR={bench.scratch}", "sh", "-c", f"while :; do {turn}; done"]
