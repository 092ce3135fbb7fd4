//! Refusals that both an API caller and a resource's owner must be told of.

use crate::catalog::Unavailable;
use crate::crd::USE_LABEL;
use crate::store::{self, BlobError, LimitExceeded};
use crate::{memories, package};

/// Why a task was not admitted.
#[derive(Debug, thiserror::Error)]
pub enum Denial {
    #[error("There is no harness '{0}'.")]
    HarnessNotFound(String),
    #[error("The task names no harness, and there is none to use by default.")]
    NoDefaultHarness,
    #[error("Harness '{0}' cannot be read: {1}.")]
    HarnessUndecodable(String, String),
    #[error("Base '{base}' is not installed. The installed bases are: {installed}.")]
    UnknownBase { base: String, installed: String },
    #[error("Secret '{name}' does not exist, lacks the key '{key}', or lacks the label {USE_LABEL}=harness.")]
    SecretNotFound { name: String, key: String },
    #[error(transparent)]
    Model(#[from] Unavailable),
    #[error("There is no response '{0}'.")]
    ResponseNotFound(String),
    #[error("The session belongs to harness '{harness}' on base '{base}', and cannot change to another.")]
    HarnessMismatch { harness: String, base: String },
    #[error("Another task is running in the session.")]
    SessionBusy,
    #[error("The session has expired, and its files and conversation have been deleted.")]
    SessionExpired,
    #[error("The response is still running, so it has no files to start from yet.")]
    StillRunning,
    #[error("The response left no checkpoint to start from.")]
    NoCheckpoint,
    #[error("The response was not interrupted, or another task has run in its session since.")]
    NothingToResume,
    #[error("There is no uploaded file '{id}'.")]
    FileNotFound { id: String, param: String },
    #[error("The input files are larger than a session may be, which is {0} bytes.")]
    FilesTooLarge(u64),
    #[error("The response has no such question, or another task has run in its session since.")]
    NothingAsked,
    #[error("The answer must be {0}.")]
    WrongAnswer(String),
    #[error("{0}")]
    Misconfigured(String),
    #[error("ConfigMap '{0}' does not exist, or lacks a key that is asked for.")]
    ConfigMapNotFound(String),
    #[error("PersistentVolumeClaim '{0}' does not exist, or lacks the label {USE_LABEL}=harness.")]
    ClaimNotFound(String),
    #[error("All of the namespace's Pods are at work, and its queue is full.")]
    QueueFull,
    #[error("The harness runs at most {0} tasks at once.")]
    HarnessBusy(u32),
    #[error("The tenant's storage quota of {limit} bytes has no room: {used} are in use. Delete sessions or files.")]
    StorageFull { used: u64, limit: u64 },
    #[error("{0}")]
    NotAllowed(String),
    #[error("{0}")]
    Git(String),
    #[error("{0}")]
    QuotaExhausted(String),
    #[error("The tenant has started all the tasks that it may in a minute.")]
    RateLimited(std::time::Duration),
    #[error("The {0} is suspended.")]
    Suspended(&'static str),
    #[error("The harness withholds the shell or reviews its use, so it cannot run a check command.")]
    CheckNotAllowed,
    #[error("{0}")]
    Check(String),
    #[error("There is no environment '{0}'.")]
    EnvironmentNotFound(String),
    #[error("Environment '{slug}' has no version yet. {why}")]
    EnvironmentNotReady { slug: String, why: &'static str },
    #[error("The environment is being built or changed.")]
    EnvironmentBusy,
    #[error(transparent)]
    Memory(memories::Error),
    #[error("The idempotency key has been used.")]
    Repeat,
    #[error(transparent)]
    Storage(#[from] BlobError),
    #[error("The Kubernetes API server cannot be asked: {0}")]
    Cluster(#[from] kube::Error),
}

impl Denial {
    /// The reason in a resource's condition.
    pub fn reason(&self) -> &'static str {
        match self {
            Self::HarnessNotFound(_) | Self::NoDefaultHarness => "HarnessNotFound",
            Self::HarnessUndecodable(..) => "HarnessUndecodable",
            Self::UnknownBase { .. } => "UnknownBase",
            Self::SecretNotFound { .. } => "SecretNotFound",
            Self::Model(Unavailable::NoKey { .. }) => "ProviderSecretNotFound",
            Self::Model(_) => "ModelUnavailable",
            Self::ResponseNotFound(_) => "ResponseNotFound",
            Self::HarnessMismatch { .. } => "HarnessMismatch",
            Self::SessionBusy => "WaitingForSession",
            Self::SessionExpired => "SessionExpired",
            Self::StillRunning => "WaitingForTask",
            Self::NoCheckpoint => "NoCheckpoint",
            Self::NothingToResume => "NothingToResume",
            Self::FileNotFound { .. } => "FileNotFound",
            Self::FilesTooLarge(_) => "WorkspaceTooLarge",
            Self::NothingAsked => "NothingAsked",
            Self::WrongAnswer(_) => "WrongAnswer",
            Self::Misconfigured(_) => "Misconfigured",
            Self::ConfigMapNotFound(_) => "ConfigMapNotFound",
            Self::ClaimNotFound(_) => "ClaimNotFound",
            Self::QueueFull | Self::HarnessBusy(_) => "QueueFull",
            Self::StorageFull { .. } => "StorageQuotaExceeded",
            Self::NotAllowed(_) | Self::CheckNotAllowed => "NotAllowed",
            Self::Git(_) => "InvalidGit",
            Self::Check(_) => "InvalidCheck",
            Self::QuotaExhausted(_) => "QuotaExhausted",
            Self::RateLimited(_) => "RateLimited",
            Self::Suspended(_) => "Suspended",
            Self::EnvironmentNotFound(_) => "EnvironmentNotFound",
            Self::EnvironmentNotReady { .. } | Self::EnvironmentBusy => "EnvironmentNotReady",
            Self::Memory(_) => "MemoryNotFound",
            Self::Repeat => "Repeat",
            Self::Storage(_) => "StorageUnavailable",
            Self::Cluster(_) => "ClusterUnavailable",
        }
    }
}

impl From<store::Error> for Denial {
    fn from(error: store::Error) -> Self {
        Self::Storage(error.into())
    }
}

impl From<memories::Error> for Denial {
    fn from(error: memories::Error) -> Self {
        match error {
            memories::Error::Ledger(error) => error.into(),
            error => Self::Memory(error),
        }
    }
}

impl From<package::Error> for Denial {
    fn from(error: package::Error) -> Self {
        match error {
            package::Error::Storage(error) => error.into(),
            package::Error::Cluster(error) => error.into(),
        }
    }
}

impl From<LimitExceeded> for Denial {
    fn from(excess: LimitExceeded) -> Self {
        match excess {
            LimitExceeded::Unfinished => Self::QueueFull,
            LimitExceeded::OfHarness(limit) => Self::HarnessBusy(limit),
            LimitExceeded::Storage { used, limit } => Self::StorageFull { used, limit },
            LimitExceeded::Rate(wait) => Self::RateLimited(wait),
        }
    }
}
