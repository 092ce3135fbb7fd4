//! What a turn is doing, and where its time and money have gone.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::link::{Fact, Frame};
use crate::provider::{Cost, Tokens};

/// Later spans count only in the totals.
const MAX_SPANS: usize = 500;
/// A Pod can open any number of tool calls.
const MAX_CALLS: usize = 64;
const MAX_NAME_BYTES: usize = 128;
const MAX_DETAIL_BYTES: usize = 200;

/// What a task can be busy with.
#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[cfg_attr(feature = "operator", derive(utoipa::ToSchema, schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum ActivityKind {
    #[default]
    Waiting,
    Setup,
    Model,
    Tool,
    Check,
    Finishing,
}

/// What a turn is doing now.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct Activity {
    pub kind: ActivityKind,
    /// A tool's name, and the start of its arguments.
    pub name: String,
    pub detail: String,
    /// Milliseconds after the task was accepted.
    pub start_ms: i64,
}

/// How far a running turn has come.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct Progress {
    pub activity: Activity,
    pub steps: u32,
    pub tokens: Option<Tokens>,
    pub cost: Option<Cost>,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct Total {
    pub duration_ms: i64,
    pub tokens: u64,
    pub cost: Cost,
}

/// A stretch of one activity.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Span {
    pub kind: ActivityKind,
    pub name: String,
    pub start_ms: i64,
    #[serde(flatten)]
    pub total: Total,
}

#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct Timeline {
    pub spans: Vec<Span>,
    pub totals: BTreeMap<ActivityKind, Total>,
}

impl Timeline {
    fn begin(&mut self, activity: &Activity) {
        if self.spans.len() < MAX_SPANS {
            let Activity { kind, name, start_ms, .. } = activity.clone();
            self.spans.push(Span { kind, name, start_ms, total: Total::default() });
        }
    }

    /// Gives the latest activity, which has begun at `activity.start_ms`, the time until `clock_ms`.
    pub fn extend_to(&mut self, activity: &Activity, clock_ms: i64) {
        let counted: i64 = self.totals.values().map(|total| total.duration_ms).sum();
        let more = (clock_ms - counted).max(0);
        self.totals.entry(activity.kind).or_default().duration_ms += more;
        if let Some(span) = self.spans.last_mut().filter(|span| span.start_ms == activity.start_ms) {
            span.total.duration_ms += more;
        }
    }

    /// Corrects the turn's only model span.
    fn count_as_setup(&mut self) {
        self.spans.last_mut().into_iter().for_each(|span| span.kind = ActivityKind::Setup);
        if let Some(total) = self.totals.remove(&ActivityKind::Model) {
            self.totals.entry(ActivityKind::Setup).or_default().duration_ms += total.duration_ms;
        }
    }

    /// A model's usage comes at the end of its answer, when its tools may have begun. So it goes to the latest model span.
    fn charge(&mut self, tokens: u64, cost: Cost) {
        let has_room = self.spans.len() < MAX_SPANS;
        let span = self.spans.iter_mut().rfind(|span| span.kind == ActivityKind::Model).filter(|_| has_room);
        let totals =
            span.map(|span| &mut span.total).into_iter().chain([self.totals.entry(ActivityKind::Model).or_default()]);
        for total in totals {
            total.tokens = total.tokens.saturating_add(tokens);
            total.cost = total.cost.plus(cost);
        }
    }
}

struct Call {
    /// The adapter's name for it, until its arguments are whole.
    item: Option<String>,
    id: String,
    name: String,
    arguments: String,
}

/// Follows a turn's facts.
pub(super) struct Tracker {
    pub activity: Activity,
    pub timeline: Timeline,
    clock_ms: i64,
    /// Those that have no result yet.
    calls: Vec<Call>,
    /// The one that `activity` shows.
    shown_call: Option<String>,
}

impl Tracker {
    pub fn new() -> Self {
        let activity = Activity::default();
        let mut timeline = Timeline::default();
        timeline.begin(&activity);
        Self { activity, timeline, clock_ms: 0, calls: Vec::new(), shown_call: None }
    }

    pub fn apply(&mut self, fact: &Fact) {
        match fact {
            // Replicas' clocks differ, and a turn can move.
            Fact::Clock(milliseconds) | Fact::Elapsed(milliseconds) => {
                self.clock_ms = self.clock_ms.max(*milliseconds);
                self.timeline.extend_to(&self.activity, self.clock_ms);
            }
            Fact::Dispatched(_) => self.turn_to(ActivityKind::Model),
            Fact::Usage(tokens) => self.timeline.charge(tokens.total(), Cost::default()),
            Fact::Cost(cost) => self.timeline.charge(0, *cost),
            Fact::Frame { frame, .. } => self.apply_frame(frame),
            _ => {}
        }
    }

    fn apply_frame(&mut self, frame: &Frame) {
        let is_item = |call: &Call, item: &String| call.item.as_ref() == Some(item);
        match frame {
            // It comes just after the dispatch, which had the turn down as waiting for the model.
            Frame::Stage { kind: ActivityKind::Setup } if self.is_just_dispatched() => {
                self.activity.kind = ActivityKind::Setup;
                return self.timeline.count_as_setup();
            }
            Frame::Stage { kind } => {
                self.calls.clear();
                return self.turn_to(*kind);
            }
            Frame::ToolCall { item, call_id, name } if self.calls.len() < MAX_CALLS => {
                let name = name[..name.floor_char_boundary(MAX_NAME_BYTES)].to_owned();
                self.calls.push(Call { item: Some(item.clone()), id: call_id.clone(), name, arguments: String::new() });
                return;
            }
            Frame::Arguments { item, delta } => {
                if let Some(call) = self.calls.iter_mut().rfind(|call| is_item(call, item)) {
                    call.arguments += &delta[..delta.floor_char_boundary(MAX_DETAIL_BYTES - call.arguments.len())];
                }
                return;
            }
            Frame::Done { item } => match self.calls.iter_mut().rfind(|call| is_item(call, item)) {
                Some(call) => call.item = None,
                None => return,
            },
            Frame::Cut => return self.calls.retain(|call| call.item.is_none()),
            Frame::ToolResult { call_id, .. } => self.calls.retain(|call| call.id != *call_id),
            _ => return,
        }
        self.show_running_call();
    }

    fn is_just_dispatched(&self) -> bool {
        let has_used_model = self.timeline.totals.get(&ActivityKind::Model).is_some_and(|total| total.tokens > 0);
        self.activity.kind == ActivityKind::Model && self.timeline.spans.len() == 2 && !has_used_model
    }

    /// The latest, since a subagent's calls run within the call that started it.
    fn show_running_call(&mut self) {
        let Some(call) = self.calls.iter().rfind(|call| call.item.is_none()) else {
            return self.turn_to(ActivityKind::Model);
        };
        if self.shown_call.as_ref() != Some(&call.id) {
            self.shown_call = Some(call.id.clone());
            self.begin(ActivityKind::Tool, call.name.clone(), call.arguments.clone());
        }
    }

    fn turn_to(&mut self, kind: ActivityKind) {
        self.shown_call = None;
        if kind != self.activity.kind {
            self.begin(kind, String::new(), String::new());
        }
    }

    fn begin(&mut self, kind: ActivityKind, name: String, detail: String) {
        self.activity = Activity { kind, name, detail, start_ms: self.clock_ms };
        self.timeline.begin(&self.activity);
    }
}

#[cfg(test)]
mod tests {
    use ActivityKind::{Check, Model, Setup, Tool, Waiting};

    use super::*;
    use crate::link::Dispatch;

    fn frame(frame: Frame) -> Fact {
        Fact::Frame { frame, cursor: 0 }
    }

    fn call(id: &str, arguments: &str) -> Vec<Fact> {
        let item = || "block".to_owned();
        let frames = [
            Frame::ToolCall { item: item(), call_id: id.into(), name: "bash".into() },
            Frame::Arguments { item: item(), delta: arguments.into() },
            Frame::Done { item: item() },
        ];
        frames.map(frame).into()
    }

    fn result(id: &str) -> Fact {
        frame(Frame::ToolResult { call_id: id.into(), output: String::new() })
    }

    #[test]
    fn a_hung_command_is_told_from_a_silent_model_and_money_goes_to_the_model() {
        let mut tracker = Tracker::new();
        let mut follow = |facts: Vec<Fact>| {
            facts.iter().for_each(|fact| tracker.apply(fact));
            let Activity { kind, detail, start_ms, .. } = tracker.activity.clone();
            (kind, detail, start_ms)
        };
        assert_eq!(follow(vec![Fact::Clock(10), Fact::Dispatched(Dispatch::default())]), (Model, String::new(), 10));
        assert_eq!(follow([vec![Fact::Clock(30)], call("1", "sleep 9")].concat()), (Tool, "sleep 9".into(), 30));
        let usage = vec![Fact::Usage(Tokens { output: 7, ..Tokens::default() }), Fact::Cost(Cost(3))];
        assert_eq!(follow(usage), (Tool, "sleep 9".into(), 30));
        assert_eq!(follow(vec![Fact::Clock(100), result("1")]), (Model, String::new(), 100));
        follow(vec![Fact::Clock(105), frame(Frame::Stage { kind: Check }), Fact::Elapsed(200)]);

        let spans = tracker.timeline.spans.iter().map(|span| (span.kind, span.total.duration_ms, span.total.tokens));
        assert_eq!(
            Vec::from_iter(spans),
            [(Waiting, 10, 0), (Model, 20, 7), (Tool, 70, 0), (Model, 5, 0), (Check, 95, 0)]
        );
        assert_eq!(tracker.timeline.totals[&Model], Total { duration_ms: 25, tokens: 7, cost: Cost(3) });
    }

    #[test]
    fn a_setup_begins_with_the_dispatch() {
        let mut tracker = Tracker::new();
        let stage = |kind| frame(Frame::Stage { kind });
        let dispatch = Fact::Dispatched(Dispatch::default());
        [Fact::Clock(10), dispatch, Fact::Clock(15), stage(Setup), Fact::Clock(50), stage(Model), Fact::Elapsed(70)]
            .iter()
            .for_each(|fact| tracker.apply(fact));

        let expected = [(Waiting, 10), (Setup, 40), (Model, 20)];
        let Timeline { spans, totals } = tracker.timeline;
        assert_eq!(Vec::from_iter(spans.iter().map(|span| (span.kind, span.total.duration_ms))), expected);
        assert_eq!(expected.map(|(kind, _)| (kind, totals[&kind].duration_ms)), expected);
    }

    #[test]
    fn a_long_turn_stays_bounded_and_its_totals_add_up_whatever_the_clocks_say() {
        let mut tracker = Tracker::new();
        for step in 0..2000 {
            let id = step.to_string();
            let mut facts = [vec![Fact::Clock(step * 10 - step % 3 * 15)], call(&id, &"é".repeat(150))].concat();
            facts.extend((step % 2 == 0).then(|| result(&id)));
            facts.push(Fact::Cost(Cost(1)));
            facts.iter().for_each(|fact| tracker.apply(fact));
        }
        tracker.apply(&Fact::Elapsed(30_000));
        assert!(tracker.timeline.spans.len() <= MAX_SPANS && tracker.calls.len() <= MAX_CALLS);
        assert_eq!(tracker.activity.detail.len(), MAX_DETAIL_BYTES);
        assert_eq!(tracker.timeline.totals.values().map(|total| total.duration_ms).sum::<i64>(), 30_000);
        assert_eq!(tracker.timeline.totals[&Model].cost, Cost(2000));
    }
}
