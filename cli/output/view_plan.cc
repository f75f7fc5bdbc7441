#include "cli/output/view_plan.h"

#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/clock.h"
#include "base/text.h"
#include "cli/environment.h"

namespace ptop {
namespace {

// Rows of a refreshed text table that does not go to a terminal.
constexpr size_t kRowsWithoutTerminal = 50;
// Nobody knows how long sampling will go on, and the machine has other work.
constexpr size_t kLiveReportMemoryCap = kReportMemoryCap / 4;

StatusOr<OutputFormat> FormatOfPath(const std::string& path) {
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
  const bool plain = settings.format || !settings.output_path.empty() || !settings.annotated_symbol.empty();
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
  if (plan.format == OutputFormat::kPprof && plan.uses_standard_output && surroundings.terminal_height) {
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

Status PlanQuery(const ViewSettings& settings, const SourceTraits& traits, ViewPlan& plan) {
  ColumnChoices& columns = plan.view.columns;
  columns.mode = settings.memory_mode ? Mode::kMemory : traits.mode;
  columns.live = settings.dialect == Dialect::kTop;
  const bool shows_callers = traits.has_stacks && plan.annotated_symbol.empty();
  columns.children = settings.children && shows_callers;
  columns.sort = SortWords(settings, columns.mode);
  Query& query = plan.view.query;
  const bool undecayed =
      traits.span == SourceTraits::Span::kComplete || plan.kind == ViewPlan::Kind::kOneReport;
  query.window = undecayed ? Window::kSinceStart : settings.zero ? Window::kLastInterval : Window::kDecayed;
  query.full_paths |= settings.verbose && plan.format == OutputFormat::kText;
  query.inline_frames = settings.inline_frames.value_or(undecayed && shows_callers);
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

void PlanCollection(const ViewSettings& settings, const SourceTraits& traits, ViewPlan& plan) {
  const bool interactive = plan.kind == ViewPlan::Kind::kTerminalView;
  const CallGraphStyle& graph = plan.view.call_graph;
  const bool draws_graphs =
      plan.format == OutputFormat::kText && graph.drawing != CallGraphStyle::Drawing::kNone;
  const bool exports = !IsTableFormat(plan.format);
  const bool annotates = !plan.annotated_symbol.empty();

  StoreOptions& store = plan.store;
  store.mode = plan.view.columns.mode;
  if (!exports && !annotates) store.query = plan.view.query;  // The others have no table.
  store.feeder_can_wait = traits.span == SourceTraits::Span::kComplete;
  store.keep_stacks = interactive || draws_graphs || exports || annotates || traits.has_baseline;
  store.count_instructions = interactive || annotates;
  store.half_life_seconds = settings.half_life_seconds;
  store.memory_cap = traits.span == SourceTraits::Span::kComplete ? kReportMemoryCap
                     : plan.kind == ViewPlan::Kind::kOneReport    ? kLiveReportMemoryCap
                                                                  : kLiveMemoryCap;

  Needs& needs = plan.needs;
  needs.mode = store.mode;
  needs.stacks = traits.has_stacks && (interactive || draws_graphs || exports);
  needs.functions = store.keep_stacks;
  // The view of a file cannot go back for lines when they are asked for.
  needs.call_sites = (plan.view.query.inline_frames && store.keep_stacks) ||
                     (interactive && traits.span == SourceTraits::Span::kComplete) ||
                     (draws_graphs && graph.merge == CallGraphStyle::Merge::kSrcline);
  needs.addresses = draws_graphs && graph.merge == CallGraphStyle::Merge::kAddress;
  needs.threads = needs.cpus = interactive;
  AddNeeds(plan.view.query, needs);
  if (settings.time_slice_seconds) {
    needs.time_slice_nanos = static_cast<uint64_t>(*settings.time_slice_seconds * kNanosPerSecond);
  }
}

}  // namespace

Surroundings Surroundings::OfThisProcess() {
  const std::string terminal = EnvironmentVariable("TERM");
  return {.terminal_height = TerminalHeight(STDOUT_FILENO),
          .has_keyboard = HasKeyboard(),
          .capable_terminal = !terminal.empty() && terminal != "dumb",
          .color_allowed = EnvironmentVariable("NO_COLOR").empty()};
}

bool WritesToStandardOutput(const ViewSettings& settings) {
  return settings.output_path.empty() || settings.output_path == "-" || settings.output_path == "/dev/stdout";
}

StatusOr<ViewPlan> PlanView(const ViewSettings& settings, const SourceTraits& traits,
                            const Surroundings& surroundings) {
  ViewPlan plan{.uses_standard_output = WritesToStandardOutput(settings),
                .view = settings.view,
                .text = settings.text,
                .annotated_symbol = settings.annotated_symbol,
                .folded_event = settings.folded_event};
  ASSIGN_OR_RETURN(plan.format, settings.format ? *settings.format : FormatOfPath(settings.output_path));
  ASSIGN_OR_RETURN(plan.kind, ChooseViewKind(settings, traits, surroundings, plan.format));
  RETURN_IF_ERROR(CheckFormat(plan, traits, surroundings));
  const bool text_on_terminal = plan.format == OutputFormat::kText && plan.uses_standard_output &&
                                surroundings.terminal_height && surroundings.capable_terminal;
  if (text_on_terminal && plan.kind == ViewPlan::Kind::kEachRefresh && !settings.max_rows) {
    plan.fit_height = surroundings.terminal_height;
  }
  RETURN_IF_ERROR(PlanQuery(settings, traits, plan));
  plan.text.call_graph = plan.view.call_graph = PlanCallGraph(settings.call_graph, traits, plan);
  plan.text.color = settings.color.value_or(text_on_terminal && surroundings.color_allowed);
  PlanCollection(settings, traits, plan);
  if (const std::optional<Account> caller = SudoCaller())
    plan.view.save = {.user = caller->user, .group = caller->group};
  return plan;
}

}  // namespace ptop
