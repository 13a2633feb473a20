//! Review mode: the tasks, the selected one's output, and what they are verifying against.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::{List, ListState, Paragraph, Wrap};

use super::{block, columns, fitted, pull_state, text};
use crate::base::Error;
use crate::base::text::{list, short};
use crate::console::review::{Badge, Conclusion, Review};
use crate::recipe::{Status, Verdict};
use crate::sandbox::TerminalSize;
use crate::verify::{ListedTask, Overview, Report};

pub(super) fn draw(frame: &mut Frame, area: Rect, review: &Review, is_typing: bool, list: &mut ListState) {
    // A program that is typed into gets the whole window, since many want 80 columns by 24 rows.
    if is_typing {
        return output(frame, area, review, true);
    }
    let [left, right] = columns(area);
    let [top, bottom] =
        Layout::vertical([Constraint::Fill(1), Constraint::Length((area.height / 5 * 2 + 1).min(12))]).areas(right);
    tasks(frame, left, review, list);

    against(frame, bottom, review);
    if review.shows_findings {
        let mut lines: Vec<Line> = review.findings.iter().map(|line| text(line).into()).collect();
        lines.extend(lines.is_empty().then(|| "none".dark_gray().into()));
        let findings = Paragraph::new(lines).wrap(Wrap { trim: false }).scroll((review.findings_scroll, 0));
        return frame.render_widget(findings.block(block("Findings · f goes back", top)), top);
    }
    let task = review.task();
    let title =
        task.map_or("Output".into(), |task| format!("{} · {}", task.name, task.run.lines().next().unwrap_or_default()));
    let above =
        task.and_then(|task| review.panes.lock().get(&task.name).map(|pane| pane.screen().scrollback())).unwrap_or(0);
    let scrolled = if above > 0 { format!(" {above} lines up · G follows ") } else { String::new() };
    let frame_of_output = block(&title, top).title_bottom(Line::from(scrolled).yellow().right_aligned());
    output(frame, frame_of_output.inner(top), review, false);
    frame.render_widget(frame_of_output, top);
}

fn tasks(frame: &mut Frame, area: Rect, review: &Review, state: &mut ListState) {
    let title = review
        .details
        .as_ref()
        .map(|it| &it.pull.title)
        .or(review.overview.as_ref().map(|it| &it.revision.summary.subject));
    let border = block(&format!("Review · #{} {}", review.number(), title.map_or("", String::as_str)), area);
    let (width, mut lines) = (usize::from(border.inner(area).width), Vec::new());
    state.select(None);
    for (at, task) in review.tasks().iter().enumerate() {
        if at == 0 || review.tasks()[at - 1].relevant != task.relevant {
            lines.extend((at > 0).then(Line::default));
            lines.push(if task.relevant { "Relevant to this PR" } else { "Other commands" }.bold().into());
        }
        if at == review.selected {
            state.select(Some(lines.len()));
        }
        lines.push(row(task, review.badges.get(&task.name), width));
    }
    frame.render_stateful_widget(
        List::new(lines).block(border).highlight_style(Style::new().reversed()).scroll_padding(1),
        area,
        state,
    );
}

fn row(task: &ListedTask, badge: Option<&Badge>, width: usize) -> Line<'static> {
    let badge = match badge {
        None => "○ idle   ".dark_gray(),
        Some(Badge::Running) => "● running".yellow(),
        Some(Badge::Serving) => "● serving".cyan(),
        Some(Badge::Ended(result)) => match result.status {
            Status::Passed => "✓ passed ".green(),
            Status::Failed => "✗ failed ".red().bold(),
            Status::Skipped => "- skipped".dark_gray(),
        },
    };
    let kind = [(task.build, "[build] "), (task.serve, "[serve] ")]
        .into_iter()
        .find(|(is, _)| *is && width > 24)
        .map_or("", |(_, kind)| kind);
    Line::from(vec![
        fitted(&task.name, width.saturating_sub(kind.len() + badge.width() + 1)),
        " ".into(),
        kind.dark_gray(),
        badge,
    ])
}

fn output(frame: &mut Frame, area: Rect, review: &Review, is_typing: bool) {
    review.resize(TerminalSize { columns: area.width, rows: area.height });
    let panes = review.panes.lock();
    let failure = match &review.conclusion {
        Some(Conclusion::Error { error, .. }) => Some(error),
        Some(Conclusion::Report(report)) => report.stopped.as_ref().filter(|error| error.detail.is_some()),
        None => None,
    };
    let lines = match (failure, review.task(), &review.overview) {
        (Some(error), ..) if review.live_job().is_none() => error_lines(error),
        (_, Some(task), _) => match panes.get(&task.name) {
            Some(pane) => {
                let cursor = pane.render(area, frame.buffer_mut(), &review.query);
                return cursor.filter(|_| is_typing).into_iter().for_each(|cursor| frame.set_cursor_position(cursor));
            }
            None => about(task, review.badges.get(&task.name)),
        },
        (_, None, Some(Overview { recipe_error: Some(Error { message, detail: None, hint, .. }), .. })) => {
            vec![text(message).into(), text(hint.as_deref().unwrap_or_default()).dark_gray().into()]
        }
        (_, None, Some(overview)) => {
            overview.recipe_error.as_ref().map_or(vec!["the recipe has no tasks".into()], error_lines)
        }
        (_, None, None) => vec!["reading the pull request…".dark_gray().into()],
    };
    frame.render_widget(Paragraph::new(lines).wrap(Wrap { trim: false }), area);
}

fn about(task: &ListedTask, badge: Option<&Badge>) -> Vec<Line<'static>> {
    let reason = if let Some(Badge::Ended(result)) = badge {
        result.reason.as_ref().map(|why| format!("{}: {why}", result.status))
    } else {
        None
    };
    let needs = (!task.needs.is_empty()).then(|| format!("needs {}", list(&task.needs)));
    let facts = [task.description.clone(), Some(task.reason.clone()), needs, reason].into_iter().flatten();
    task.run
        .lines()
        .map(|line| text(&format!("$ {line}")).into())
        .chain(facts.map(|fact| text(&fact).dark_gray().into()))
        .collect()
}

fn error_lines(error: &Error) -> Vec<Line<'static>> {
    let detail = error.detail.iter().flat_map(|detail| detail.lines()).map(|line| text(line).into());
    let hint = error.hint.iter().map(|hint| Line::from(vec!["hint: ".cyan(), text(hint)]));
    [Line::from(vec!["error: ".red().bold(), text(&error.message)])].into_iter().chain(detail).chain(hint).collect()
}

fn against(frame: &mut Frame, area: Rect, review: &Review) {
    let mut lines = Vec::new();
    if let Some(Overview { list, choices, .. }) = &review.overview {
        let trust = if list.trusted { "" } else { " · untrusted" };
        let head = format!("#{} at {}, into {}", review.number(), short(&list.head), list.base);
        lines.push(Line::from(vec![
            text(&head),
            trust.yellow(),
            if list.recipe_changed { " · recipe changed" } else { "" }.yellow(),
        ]));
        let (config, cache) = (choices.config.unwrap_or_default(), choices.cache.unwrap_or_default());
        let role = [&choices.role, &choices.role_branch].into_iter().flatten().cloned().collect::<Vec<_>>().join("@");
        let network = choices
            .network
            .filter(|it| *it != Default::default())
            .map(|it| format!(" · network: {it}"))
            .unwrap_or_default();
        let role = if role.is_empty() { "none" } else { &role };
        lines.push(text(&format!("config: {config} · cache: {cache} · role: {role}{network}")).dark_gray().into());
    }
    lines.extend(
        review
            .newer_head()
            .map(|head| format!("stale: the head is now {}; r refreshes", short(head)).yellow().bold().into()),
    );
    match &review.conclusion {
        Some(Conclusion::Report(report)) => lines.extend(summary(report)),
        Some(Conclusion::Error { run_id, .. }) => {
            lines.extend(run_id.iter().map(|id| format!("no verdict · run {id}").red().into()))
        }
        None => {}
    }
    let step = review.step.as_ref().map(|(step, progress)| format!("{step}… {progress}"));
    let waiting = (!review.queue.is_empty()).then(|| format!("{} waiting", review.queue.len()));
    lines.extend(
        step.or_else(|| review.is_busy().then(|| "working…".into()))
            .into_iter()
            .chain(waiting)
            .map(|it| text(&it).yellow().into()),
    );
    lines.extend(review.details.as_ref().map(pull_state));
    let notes = review.notes.iter().rev();
    lines.extend(
        notes
            .chain(review.hint.iter().filter(|hint| !review.notes.contains(hint)))
            .map(|note| text(note).dark_gray().into()),
    );
    frame.render_widget(Paragraph::new(lines).wrap(Wrap { trim: false }).block(block("verifying against", area)), area);
}

fn summary(report: &Report) -> Vec<Line<'static>> {
    let count = |status| (report.tasks.iter().filter(|task| task.status == status).count(), status);
    let counts =
        [Status::Passed, Status::Failed, Status::Skipped].map(count).into_iter().filter(|(count, _)| *count > 0);
    let counts = counts.map(|(count, status)| format!("{count} {status}")).collect::<Vec<_>>().join(", ");
    let colour = match report.verdict {
        Verdict::Passed => Color::Green,
        Verdict::Failed => Color::Red,
        Verdict::None => Color::Yellow,
    };
    let verdict = Line::from(vec![
        Span::from(report.verdict.to_string()).fg(colour).bold(),
        format!(" {}", report.subject()).into(),
    ]);
    let stopped = report.stopped.iter().map(|error| text(&error.message).yellow().into());
    [verdict, counts.into(), format!("run {}", report.run_id).into()].into_iter().chain(stopped).collect()
}
