#include "cli/options/view_options.h"

#include <unistd.h>

#include "base/text.h"
#include "cli/options/values.h"

namespace ptop {
namespace {

char LetterIn(const ViewSettings& settings, Dialect dialect, char letter) {
  return settings.dialect == dialect ? letter : '\0';
}

void AddOptions(OptionGroup& group, std::initializer_list<Option> options) {
  group.options.insert(group.options.end(), options);
}

StatusOr<std::vector<size_t>> ParseColumnWidths(std::string_view text) {
  constexpr uint64_t kWidest = 4096;
  std::vector<size_t> widths;
  for (const std::string_view width : Split(text, ',')) {
    ASSIGN_OR_RETURN(widths.emplace_back(), ParseNumberBetween(Trim(width), 0, kWidest));
  }
  return widths;
}

StatusOr<OutputFormat> ParseOutputFormat(std::string_view text) {
  return ParseWord<OutputFormat>(text, {{"text", OutputFormat::kText},
                                        {"json", OutputFormat::kJson},
                                        {"folded", OutputFormat::kFolded},
                                        {"pprof", OutputFormat::kPprof},
                                        {"html", OutputFormat::kHtml}});
}

StatusOr<std::optional<bool>> ParseColorChoice(std::string_view text) {
  return ParseWord<std::optional<bool>>(text.empty() ? "always" : text,
                                        {{"always", true}, {"never", false}, {"auto", std::nullopt}});
}

Option WithOptionalValue(Option option, std::function<bool(std::string_view)> takes_next_word) {
  option.kind = Option::Kind::kOptionalValue;
  option.takes_next_word = std::move(takes_next_word);
  return option;
}

}  // namespace

Option::Setter StorePercentLimit(ViewSettings& settings) {
  return [&settings](std::string_view text) -> Status {
    ASSIGN_OR_RETURN(const double limit, ParsePercent(text));
    settings.view.query.percent_limit = limit;
    settings.has_percent_limit = true;
    // perf report hides smaller branches too; perf top does not.
    if (settings.dialect == Dialect::kReport) settings.call_graph.style.min_percent = limit;
    return OkStatus();
  };
}

Option::Setter StorePercentageBase(ViewSettings& settings) {
  return Store(settings.view.query.relative, [](std::string_view text) {
    return ParseWord<bool>(text, {{"relative", true}, {"absolute", false}});
  });
}

Option::Setter StoreDisassemblerStyle(ViewSettings& settings) {
  return Store(settings.view.annotate.disassembly.intel_syntax, [](std::string_view text) {
    return ParseWord<bool>(text, {{"att", false}, {"intel", true}});
  });
}

OptionGroup TableOptions(ViewSettings& settings) {
  Query& query = settings.view.query;
  ColumnChoices& columns = settings.view.columns;
  return {
      "Table",
      {Valued(
           's', "sort", "KEYS",
           "What makes a row: comm, pid, tid, dso, symbol, cpu, cgroup, srcline, parent, reg.NAME and more",
           StoreText(columns.sort)),
       Valued(
           LetterIn(settings, Dialect::kReport, 'F'), "fields", "KEYS",
           "The columns: sort keys, overhead, overhead_children, overhead_sys, overhead_us, sample, period; "
           "a leading + adds to the default",
           StoreText(columns.fields)),
       SwitchInto(0, "children", "Show and rank by time with callees; on wherever there are stacks",
                  settings.children),
       SwitchInto(0, "inline", "Show inlined functions as frames; on for one-off reports with stacks",
                  settings.inline_frames),
       SwitchInto('n', "show-nr-samples", "Add a Samples column", columns.show_samples),
       SwitchInto(0, "show-total-period", "Add a Period column", columns.show_period),
       SwitchInto(0, "show-cpu-utilization", "Add sys and usr columns", columns.show_cpu_utilization),
       SwitchInto(0, "hierarchy", "Nest the rows, one level for each sort key", query.hierarchy),
       SwitchInto(0, "mem-mode", "Rows are memory accesses, weighted by their cost", settings.memory_mode),
       Valued('E', "entries", "N", "Print at most N rows; 0 for all, however long the text",
              Store(settings.max_rows, ParseCount)),
       Valued(0, "percent-limit", "PERCENT", "Hide smaller rows", StorePercentLimit(settings)),
       Valued(0, "group-sort-idx", "N", "The member of an event group that ranks the rows, from 0",
              Store(query.group_sort_index, ParseCount)),
       Valued(LetterIn(settings, Dialect::kReport, 'p'), "parent", "REGEX",
              "Add the parent key: the nearest caller that matches", StoreText(query.parent_pattern)),
       Valued(0, "ignore-callees", "REGEX", "Treat matching functions as leaves",
              StoreText(query.ignore_callees_pattern)),
       Valued(0, "time-quantum", "TIME", "The step of the time key (100ms)",
              Store(settings.time_slice_seconds, ParseSeconds)),
       Switch(0, "demangle", "Demangle C++ and Rust names; on by default",
              [&query](bool on) { query.name_style = on ? NameStyle::kPlain : NameStyle::kRaw; }),
       SwitchInto(0, "full-source-path", "Show whole paths", query.full_paths),
       Ignored(0, "demangle-kernel")}};
}

OptionGroup FilterOptions(ViewSettings& settings) {
  Filter& filter = settings.view.query.filter;
  const auto in_report = [&settings](char letter) { return LetterIn(settings, Dialect::kReport, letter); };
  OptionGroup group = {
      "Filters",
      {Valued(in_report('c'), "comms", "NAMES", "Keep these commands; file://PATH reads a list",
              Append(filter.comms, ParseNames)),
       Valued(in_report('d'), "dsos", "NAMES", "Keep these programs and libraries",
              Append(filter.dsos, ParseNames)),
       Valued('S', "symbols", "NAMES", "Keep these functions", Append(filter.symbols, ParseNames)),
       Valued(0, "symbol-filter", "TEXT",
              "Keep functions whose name holds TEXT, in any case unless it has a capital",
              StoreText(filter.symbol_substring)),
       SwitchInto('K', "hide_kernel_symbols", "Leave out samples in the kernel", filter.hide_kernel),
       SwitchInto(LetterIn(settings, Dialect::kTop, 'U'), "hide_user_symbols",
                  "Leave out samples in user space", filter.hide_user),
       SwitchInto(in_report('U'), "hide-unresolved", "Leave out code that has no name",
                  filter.hide_unresolved),
       SwitchInto('x', "exclude-other", "Leave out samples with no caller that matches --parent",
                  filter.exclude_other),
       Valued(0, "percentage", "absolute|relative", "Shares are of all samples, or of those that are kept",
              StorePercentageBase(settings))}};
  // In perf top these three choose what is sampled.
  if (settings.dialect == Dialect::kReport) {
    AddOptions(group,
               {Valued('C', "cpu", "CPUS", "Keep these CPUs, as 0,2-3", Append(filter.cpus, ParseCpus)),
                Valued(0, "pid", "PIDS", "Keep these processes", Append(filter.pids, ParseIds)),
                Valued(0, "tid", "TIDS", "Keep these threads", Append(filter.tids, ParseIds))});
  }
  return group;
}

OptionGroup AnnotateOptions(ViewSettings& settings) {
  AnnotateStyle& style = settings.view.annotate;
  return {
      "Annotation",
      {Valued(0, "sym-annotate", "SYMBOL", "Print that function's instructions, with the share of each",
              StoreText(settings.annotated_symbol)),
       SwitchInto(0, "source", "Show source lines among them; on by default", style.source),
       SwitchInto(0, "asm-raw", "Show their bytes", style.raw_bytes),
       Valued('M', "disassembler-style", "att|intel", "The syntax for x86", StoreDisassemblerStyle(settings)),
       Valued(0, "prefix", "DIR", "Look for source files under DIR", StoreText(style.prefix)),
       Valued(0, "prefix-strip", "N", "First drop N leading parts of their paths",
              Store(style.prefix_strip, ParseCount)),
       Ignored(0, "objdump", "PATH")}};
}

OptionGroup OutputOptions(ViewSettings& settings) {
  return {"Output",
          {Switch(0, "stdio", "Print plain output, even on a terminal",
                  [&settings](bool on) { settings.terminal_view = !on; }),
           SwitchInto(0, "tui", "Insist on the terminal view", settings.terminal_view),
           Valued(0, "format", "text|json|folded|pprof|html", "Print this format",
                  Store(settings.format, ParseOutputFormat)),
           Valued('o', "output", "FILE",
                  "Write to FILE; .json, .folded, .pb.gz and .html choose the format. May be repeated",
                  AppendText(settings.output_paths)),
           Valued(0, "folded-event", "NAME", "Which of several events the folded format holds",
                  StoreText(settings.folded_event)),
           SwitchInto('q', "quiet", "Print rows only, without the # lines", settings.text.quiet),
           Valued(LetterIn(settings, Dialect::kReport, 't'), "field-separator", "TEXT",
                  "Put TEXT between columns, without padding", StoreText(settings.text.field_separator)),
           Valued('w', "column-widths", "WIDTHS", "Fix the columns' widths, as 8,0,20; 0 is automatic",
                  Store(settings.text.column_widths, ParseColumnWidths)),
           WithOptionalValue(Valued(0, "stdio-color", "always|never|auto", "Colour plain text",
                                    Store(settings.color, ParseColorChoice)),
                             [](std::string_view word) { return ParseColorChoice(word).ok(); }),
           SwitchInto(0, "pager", "Page a long report on a terminal; on by default", settings.pager),
           Refused(0, "gtk", "-o FILE.html writes a page for a browser")}};
}

OptionGroup RefreshOptions(ViewSettings& settings) {
  ViewOptions& view = settings.view;
  return {"Time",
          {Valued(LetterIn(settings, Dialect::kTop, 'd'), "delay", "SECONDS", "Time between refreshes (1)",
                  Store(view.refresh_seconds, ParseSeconds)),
           Valued(0, "duration", "SECONDS", "Stop after this long; plain output is then one report",
                  Store(view.duration_seconds, ParseSeconds)),
           Valued(0, "iterations", "N", "Stop after N refreshes", Store(view.iterations, ParsePositive)),
           Valued(0, "half-life", "SECONDS", "How fast old samples fade (10; for a command, never)",
                  Store(settings.half_life_seconds, ParseSeconds)),
           SwitchInto('z', "zero", "Start each refresh empty", settings.zero)}};
}

OptionGroup CallGraphOptions(ViewSettings& settings) {
  CallGraphSpec& spec = settings.call_graph;
  // The next word may be a file to read. If there is no such file, it is a mistyped spec.
  const auto is_spec = [](std::string_view word) {
    return CallGraphSpec().Parse(word).ok() || access(std::string(word).c_str(), F_OK) != 0;
  };
  return {
      "Call graphs",
      {WithOptionalValue(
           Valued(LetterIn(settings, Dialect::kReport, 'g'), "call-graph", "SPEC",
                  "Any of graph|fractal|flat|folded|none, a threshold in percent, a print limit, "
                  "caller|callee, function|address|srcline and percent|period|count, with commas",
                  [&spec](std::string_view text) { return spec.Parse(text); }),
           is_spec),
       Switch(LetterIn(settings, Dialect::kReport, 'G'), "inverted", "Draw callers first", [&spec](bool on) {
         spec.direction =
             on ? CallGraphStyle::Direction::kCallerFirst : CallGraphStyle::Direction::kCalleeFirst;
       })}};
}

}  // namespace ptop
