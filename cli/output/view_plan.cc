#include "cli/output/view_plan.h"

#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/clock.h"
#include "base/text.h"
#include "cli/environment.h"
#include "hists/query/sort_keys.h"

namespace ptop {
namespace {

// Rows of a refreshed text table that does not go to a terminal.
constexpr size_t kRowsWithoutTerminal = 50;
// Nobody knows how long sampling will go on, and the machine has other work.
constexpr size_t kLiveReportMemoryCap = kReportMemoryCap / 4;
constexpr size_t kLivePageLogBytes = kReportLogBytes / 4;

StatusOr<OutputFormat> ChooseFormat(const ViewSettings& settings, const std::string& path) {
  // Among several outputs, --format is for those whose names do not tell.
  if (settings.format && settings.output_paths.size() < 2) return *settings.format;
  static constexpr std::array<std::pair<std::string_view, OutputFormat>, 6> kExtensions = {{
      {".json", OutputFormat::kJson},
      {".folded", OutputFormat::kFolded},
      {".pb.gz", OutputFormat::kPprof},
      {".pprof", OutputFormat::kPprof},
      {".html", OutputFormat::kHtml},
      {".htm", OutputFormat::kHtml},
  }};
  const std::string name = Lowercase(path);
  for (const auto& [extension, format] : kExtensions) {
    if (name.ends_with(extension)) return format;
  }
  if (settings.format) return *settings.format;
  if (name.ends_with(".data") || name.ends_with(".svg") || name.ends_with(".gz")) {
    return UsageError(
        "ptop has no format for {}: use .pb.gz for a profile that ptop report reads, .html for a flame "
        "graph, or --format",
        path);
  }
  return OutputFormat::kText;
}

bool IsTableFormat(OutputFormat format) {
  return format == OutputFormat::kText || format == OutputFormat::kJson;
}

StatusOr<ViewPlan::Kind> ChooseViewKind(const ViewSettings& settings, const SourceTraits& traits,
                                        const Surroundings& surroundings, OutputFormat format) {
  const bool plain = settings.format || !settings.output_paths.empty() || !settings.annotated_symbol.empty();
  const bool possible =
      surroundings.terminal_height && surroundings.has_keyboard && surroundings.capable_terminal;
  if (settings.terminal_view.value_or(false)) {
    if (plain) return UsageError("--tui cannot be used with -o, --format or --sym-annotate");
    if (!possible) return Failure("--tui needs a terminal for its screen and keys, and TERM to name it");
  }
  if (settings.terminal_view.value_or(settings.terminal_view_by_default && possible && !plain)) {
    return ViewPlan::Kind::kTerminalView;
  }
  const bool endless = traits.span == SourceTraits::Span::kEndless && settings.view.duration_seconds == 0;
  return endless && IsTableFormat(format) ? ViewPlan::Kind::kEachRefresh : ViewPlan::Kind::kOneReport;
}

Status CheckFormat(const ViewPlan& plan, const SourceTraits& traits, const Surroundings& surroundings) {
  if (plan.format == OutputFormat::kPprof && plan.path.empty() && surroundings.terminal_height) {
    return UsageError("a pprof profile is binary; write it to a file with -o FILE.pb.gz");
  }
  if (traits.has_baseline && (plan.format == OutputFormat::kPprof || plan.format == OutputFormat::kFolded)) {
    return UsageError("a comparison can be text, json or html");
  }
  if (!plan.annotated_symbol.empty() && plan.format != OutputFormat::kText) {
    return UsageError("--sym-annotate prints only text");
  }
  if (!plan.annotated_symbol.empty() && traits.has_baseline) {
    return UsageError("--sym-annotate cannot compare; use ptop report on each file");
  }
  return OkStatus();
}

std::string SortWords(const ViewSettings& settings, Mode mode) {
  const ColumnChoices& typed = settings.view.columns;
  std::string sort = typed.sort;
  const bool extends_default =
      sort.empty() ? typed.fields.empty() || typed.fields.starts_with('+') : sort[0] == '+';
  if (extends_default && mode == Mode::kNormal && !settings.default_sort.empty()) {
    sort = settings.default_sort + (sort.empty() ? "" : "," + sort.substr(1));
  }
  return sort;
}

Window LiveWindow(const ViewSettings& settings, const SourceTraits& traits, ViewPlan::Kind kind) {
  if (settings.zero) return Window::kLastInterval;
  // Decay would weigh a command's last phase above its first.
  const bool has_start = traits.span == SourceTraits::Span::kUntilExit ||
                         (traits.has_past && kind == ViewPlan::Kind::kTerminalView);
  return has_start && !settings.half_life_seconds ? Window::kSinceStart : Window::kDecayed;
}

// Only text that a person will read, and of which nothing says how much is wanted.
bool CutsLongTables(const ViewSettings& settings, const ViewPlan& plan) {
  const CallGraphStyle& graph = plan.text.call_graph;
  const bool is_sized = settings.max_rows || settings.has_percent_limit || graph.print_limit != 0 ||
                        graph.min_percent != CallGraphStyle().min_percent;
  const bool for_programs = plan.text.quiet || !plan.text.field_separator.empty();
  // A series of times would get holes.
  return plan.kind == ViewPlan::Kind::kOneReport && !is_sized && !for_programs &&
         !HasKey(plan.view.query.keys, SortKey::Kind::kTime);
}

Status PlanQuery(const ViewSettings& settings, const SourceTraits& traits, ViewPlan& plan) {
  ColumnChoices& columns = plan.view.columns;
  columns.mode = settings.memory_mode ? Mode::kMemory : traits.mode;
  columns.live = settings.dialect == Dialect::kTop;
  const bool shows_callers = traits.has_stacks && plan.annotated_symbol.empty();
  columns.children = settings.children && shows_callers;
  columns.sort = SortWords(settings, columns.mode);
  Query& query = plan.view.query;
  const bool one_off =
      traits.span == SourceTraits::Span::kComplete || plan.kind == ViewPlan::Kind::kOneReport;
  query.window = one_off ? Window::kSinceStart : LiveWindow(settings, traits, plan.kind);
  if (settings.verbose && plan.format == OutputFormat::kText) {
    query.full_paths = true;
    if (query.name_style == NameStyle::kPlain) query.name_style = NameStyle::kFull;
  }
  query.level_marks = plan.format != OutputFormat::kJson;
  query.inline_frames = settings.inline_frames.value_or(one_off && shows_callers);
  if (plan.kind != ViewPlan::Kind::kTerminalView) {
    const bool refreshed_text =
        plan.kind == ViewPlan::Kind::kEachRefresh && plan.format == OutputFormat::kText;
    query.max_rows =
        settings.max_rows.value_or(refreshed_text ? plan.fit_height.value_or(kRowsWithoutTerminal) : 0);
  }
  RETURN_IF_ERROR(ChooseColumns(columns, query));
  const auto is_parent = [](const SortKey& key) { return key.kind == SortKey::Kind::kParent; };
  if (!traits.has_stacks && std::any_of(query.keys.begin(), query.keys.end(), is_parent)) {
    return UsageError("the parent key needs stacks: sample with -g");
  }
  return OkStatus();
}

CallGraphStyle PlanCallGraph(const CallGraphSpec& spec, const SourceTraits& traits, const ViewPlan& plan) {
  using Drawing = CallGraphStyle::Drawing;
  using Direction = CallGraphStyle::Direction;
  CallGraphStyle style = spec.style;
  // On one screen, the first row's graph would push out all the other rows.
  style.drawing = spec.drawing.value_or(plan.fit_height ? Drawing::kNone : Drawing::kGraph);
  const bool has_trees = traits.has_stacks && plan.annotated_symbol.empty();
  if (!has_trees && plan.kind != ViewPlan::Kind::kTerminalView) style.drawing = Drawing::kNone;
  style.direction =
      spec.direction.value_or(plan.view.query.children ? Direction::kCallerFirst : Direction::kCalleeFirst);
  return style;
}

StatusOr<ViewPlan> PlanOutput(const ViewSettings& settings, const std::string& path,
                              const SourceTraits& traits, const Surroundings& surroundings) {
  ViewPlan plan{.path = path,
                .view = settings.view,
                .text = settings.text,
                .annotated_symbol = settings.annotated_symbol,
                .folded_event = settings.folded_event};
  ASSIGN_OR_RETURN(plan.format, ChooseFormat(settings, path));
  ASSIGN_OR_RETURN(plan.kind, ChooseViewKind(settings, traits, surroundings, plan.format));
  RETURN_IF_ERROR(CheckFormat(plan, traits, surroundings));
  const bool text_on_terminal = plan.format == OutputFormat::kText && plan.path.empty() &&
                                surroundings.terminal_height && surroundings.capable_terminal;
  if (text_on_terminal && plan.kind == ViewPlan::Kind::kEachRefresh && !settings.max_rows) {
    plan.fit_height = surroundings.terminal_height;
  }
  RETURN_IF_ERROR(PlanQuery(settings, traits, plan));
  plan.text.call_graph = plan.view.call_graph = PlanCallGraph(settings.call_graph, traits, plan);
  plan.text.color = settings.color.value_or(text_on_terminal && surroundings.color_allowed);
  plan.text.cuts_long_tables = CutsLongTables(settings, plan);
  if (const std::optional<Account> caller = SudoCaller())
    plan.view.save = {.user = caller->user, .group = caller->group};
  return plan;
}

// Adds what one output needs.
void PlanCollection(const ViewPlan& plan, const SourceTraits& traits, StoreOptions& store, Needs& needs) {
  const bool interactive = plan.kind == ViewPlan::Kind::kTerminalView;
  const CallGraphStyle& graph = plan.view.call_graph;
  const bool draws_graphs =
      plan.format == OutputFormat::kText && graph.drawing != CallGraphStyle::Drawing::kNone;
  const bool exports = !IsTableFormat(plan.format);
  const bool annotates = !plan.annotated_symbol.empty();
  const bool has_table = !exports && !annotates;
  // The first table is counted as samples arrive, and any other is made from the stacks.
  const bool is_first_table = has_table && store.query.keys.empty();
  const bool uses_stacks = interactive || draws_graphs || !is_first_table || traits.has_baseline;

  store.mode = needs.mode = plan.view.columns.mode;
  if (is_first_table) store.query = plan.view.query;
  // Live, names for generated code may come late, and then its rows are counted again.
  store.keep_stacks |= uses_stacks || traits.span != SourceTraits::Span::kComplete;
  store.count_instructions |= interactive || annotates;
  store.memory_cap =
      std::max(store.memory_cap, traits.span == SourceTraits::Span::kComplete ? kReportMemoryCap
                                 : plan.kind == ViewPlan::Kind::kOneReport    ? kLiveReportMemoryCap
                                                                              : kLiveMemoryCap);
  // A comparison of files has no one time.
  const bool is_complete = traits.span == SourceTraits::Span::kComplete;
  if ((interactive || plan.format == OutputFormat::kHtml) && !(is_complete && traits.has_baseline))
    store.log_bytes = is_complete ? kReportLogBytes : interactive ? kLiveLogBytes : kLivePageLogBytes;

  needs.stacks |= traits.has_stacks && (interactive || draws_graphs || exports);
  needs.functions |= uses_stacks;
  // The view of a file cannot go back for lines when they are asked for.
  needs.call_sites |= (plan.view.query.inline_frames && uses_stacks) ||
                      (interactive && traits.span == SourceTraits::Span::kComplete) ||
                      (draws_graphs && graph.merge == CallGraphStyle::Merge::kSrcline);
  needs.addresses |= draws_graphs && graph.merge == CallGraphStyle::Merge::kAddress;
  needs.threads |= interactive;
  needs.cpus |= interactive;
  AddNeeds(plan.view.query, needs);
}

}  // namespace

Surroundings Surroundings::OfThisProcess() {
  const std::string terminal = EnvironmentVariable("TERM");
  return {.terminal_height = TerminalHeight(STDOUT_FILENO),
          .has_keyboard = HasKeyboard(),
          .capable_terminal = !terminal.empty() && terminal != "dumb",
          .color_allowed = EnvironmentVariable("NO_COLOR").empty()};
}

std::vector<std::string> OutputPaths(const ViewSettings& settings) {
  std::vector<std::string> paths;
  for (const std::string& typed : settings.output_paths) {
    const std::string path = typed == "-" || typed == "/dev/stdout" ? "" : typed;
    if (std::find(paths.begin(), paths.end(), path) == paths.end()) paths.push_back(path);
  }
  if (paths.empty()) paths.emplace_back();
  return paths;
}

StatusOr<std::vector<ViewPlan>> PlanViews(const ViewSettings& settings, const SourceTraits& traits,
                                          const Surroundings& surroundings) {
  StoreOptions store{.keep_stacks = false,
                     .count_instructions = false,
                     .feeder_can_wait = traits.span == SourceTraits::Span::kComplete};
  if (settings.half_life_seconds) store.half_life_seconds = *settings.half_life_seconds;
  Needs needs{.functions = false, .threads = false, .cpus = false};
  if (settings.time_slice_seconds) {
    needs.time_slice_nanos = static_cast<uint64_t>(*settings.time_slice_seconds * kNanosPerSecond);
  }
  std::vector<ViewPlan> plans;
  for (const std::string& path : OutputPaths(settings)) {
    ASSIGN_OR_RETURN(plans.emplace_back(), PlanOutput(settings, path, traits, surroundings));
    PlanCollection(plans.back(), traits, store, needs);
  }
  for (ViewPlan& plan : plans) {
    plan.store = store;
    plan.needs = needs;
  }
  return plans;
}

}  // namespace ptop
