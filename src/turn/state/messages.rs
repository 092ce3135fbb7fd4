//! What goes into the state machine, and what comes out.

use std::time::Duration;

use crate::link::{Binding, Fact, Failure, Outcome};

/// What the state machine asks of its driver.
#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    /// Runs the job beside those that are running.
    Start(Job),
    /// Drops all running jobs. None of them gives an input after this.
    StopAllJobs,
    /// Updates the metrics and the trace.
    Announce(Milestone),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Milestone {
    Dispatched,
    Ended(Outcome),
}

/// A piece of work that ends in one [`Input`]. Each waits out outages by itself, and each is safe to repeat.
#[derive(Clone, Debug, PartialEq)]
pub enum Job {
    /// Reads how far earlier owners have taken the turn. Gives `Loaded`.
    Load,
    /// Gives `Elapsed`.
    Wait(Timer, Duration),
    /// Waits until any terminal fact is in the log, be it the runner's last frame or a cancel. Gives `Ended`.
    AwaitEnd,
    /// Appends a terminal fact, which counts only if it is the first. Gives `Ended`.
    End(Fact),

    /// Creates the `HarnessTask` of a turn that came through the API. Gives `TaskCreated` or `TaskRefused`.
    CreateTask,
    /// Stores the `HarnessTask`'s UID in the ledger. Gives `TaskRecorded`.
    RecordTask { uid: String },
    /// Watches the cache, which may lack the task for `lag`. Gives `Withdrawn` or `TaskNotCached`.
    WatchTask { uid: String, lag: Duration },
    /// Asks the API server. Gives `Withdrawn` or `TaskFound`.
    LookUpTask { uid: String },
    /// Waits until the harness or the tenant is suspended along with its tasks. Gives `Withdrawn`.
    WatchSuspension,

    /// Finds or starts the session's Pod. Gives `Placed`, `Failed` or `LeaderNeeded`.
    Place,
    /// Leaves the turn to the leader. Gives `Settled`.
    GiveUp,
    /// Appends that the turn begins in this Pod. Gives `Dispatched`, or `Ended` if a cancel came first.
    Dispatch(Placement),
    /// Sends the prompt to the runner, which takes a turn once. Gives `HandedOver`, `Failed` or `PodLost`.
    HandOver(Binding),
    /// Appends the runner's frames, from journal line `cursor` on. Gives `Ingested` or `PodLost`.
    Ingest { binding: Binding, cursor: u64 },
    /// Asks autoscalers to leave the Pod alone. Gives `PodMarked`.
    MarkPodBusy(Binding),
    /// Gives the cache `lag` to catch up, and then watches it. Gives `PodLost` or `PodNotCached`.
    /// A Pod that is being deleted is not lost until its container has ended or its grace period is over.
    WatchPod { binding: Binding, lag: Duration },
    /// Asks the API server. Gives `PodLost` or `PodFound`.
    LookUpPod(Binding),

    /// Has the runner stop the turn and finish its checkpoint. Gives `Released` or `PodUnusable`.
    ReleasePod,
    /// Takes the Pod from its session and deletes it. Gives `Released`.
    DeletePod { name: String },
    /// Records that nothing is left to do. Gives `Settled`.
    Settle,
}

/// The result of a [`Job`].
#[derive(Clone, Debug, PartialEq)]
pub enum Input {
    Loaded(Stored),
    Elapsed(Timer),
    Ended(Outcome),
    /// The turn has no Pod that it can run in.
    Failed(Failure),

    TaskCreated {
        uid: String,
    },
    /// With the API server's words.
    TaskRefused(String),
    TaskRecorded,
    TaskNotCached,
    TaskFound,
    /// The turn is no longer wanted: its task was cancelled, deleted or suspended.
    Withdrawn,

    Placed(Placement),
    /// The turn needs a new Pod, and this replica does not lead.
    LeaderNeeded,
    Dispatched,
    HandedOver,
    Ingested(Ingested),
    PodMarked,
    PodNotCached,
    PodFound,
    /// The Pod has certainly ended or gone.
    PodLost(Failure),

    /// Nothing more can be done for the Pod: it is idle or deleted, or this owner has lost its lease.
    Released,
    /// The Pod is lost, did not comply, or no longer belongs to the session.
    PodUnusable {
        name: String,
    },
    /// The turn is settled, or is left to its next owner.
    Settled,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Timer {
    /// The API server has had its time to create the `HarnessTask`.
    CreateTask,
    /// The Pod is due to be marked as busy.
    MarkPod,
    /// The turn has had all its time.
    Deadline,
    /// The last frames of a lost Pod have had time to arrive.
    LastFrames,
}

/// What the ledger has of a turn when a driver takes it on.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Stored {
    pub task_uid: Option<String>,
    /// The Pod in which the turn has begun.
    pub binding: Option<Binding>,
    /// How long ago it began there.
    pub running_for: Duration,
    /// The first journal line that is not in the log.
    pub cursor: u64,
    pub outcome: Option<Outcome>,
}

/// A Pod that is ready for the turn.
#[derive(Clone, Debug, PartialEq)]
pub struct Placement {
    pub binding: Binding,
    /// Whether the session has a checkpoint to fall back on.
    pub restorable: bool,
}

/// Why reading a runner's frames has stopped.
#[derive(Clone, Debug, PartialEq)]
pub enum Ingested {
    /// The runner's last frame is on its way into the log.
    Whole,
    /// The runner sent more than a turn may.
    TooMuch,
    /// The runner has been silent for too long, as on a lost node.
    Unreachable,
    /// The runner could not reach the broker although it was there. With the runner's words.
    CutOff(String),
}
