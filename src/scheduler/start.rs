//! Brings a session's Pod from nothing to a bound runner, or a pool's to a warm one. No turn has begun in it, so every step
//! may be repeated.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::api::core::v1::{Event, Pod};
use kube::api::{ListParams, PostParams};
use kube::{Api, ResourceExt};
use tokio::time::{Instant, sleep, timeout};

use super::template::Template;
use super::{Scheduler, probes};
use crate::admission::recap;
use crate::cluster::{EnvironmentReader, Tenant, call, call_confirmed, lasting_refusal, status_code};
use crate::config::Base;
use crate::crd::{POOL_LABEL, SESSION_LABEL};
use crate::link::{self, Binding, Cause, EnvironmentFetch, Failure};
use crate::pod::events::{self, ScaleUp, SetupError};
use crate::pod::health::{Health, awaited_service, health, is_unexplained_back_off};
use crate::pod::quota::{self, Quota};
use crate::pod::spec::PodBuilder;
use crate::pod::{self, Runner, read_hello};
use crate::store::{EnvironmentPlan, Plan, Turn};
use crate::text::root_cause;
use crate::turn::{Holdup, LiveTurn};

/// The watch drives each step. This is for a step that failed, and for the scheduling deadline.
const RETRY: Duration = Duration::from_secs(1);
const GREETING_TIMEOUT: Duration = Duration::from_secs(10);
/// Most Pods run sooner. The Events of one that does not are read after this, and then ever more rarely.
const FIRST_LOOK: Duration = Duration::from_secs(3);
const LONGEST_BETWEEN_LOOKS: Duration = Duration::from_secs(30);
/// Bounds the calls to the API server, however many turns wait for a ResourceQuota.
const BETWEEN_QUOTA_TRIES: Duration = Duration::from_millis(300);

/// Starts the Pod that the turn's session has been given.
pub async fn for_turn(
    scheduler: &Scheduler,
    tenant: &Arc<Tenant>,
    live: &LiveTurn,
    name: &str,
) -> Result<(Binding, Runner), Failure> {
    Start::new(scheduler, tenant, Recipient::Turn(live), name).run().await
}

/// Starts a warm Pod, or takes over one that is running.
pub async fn for_pool(
    scheduler: &Scheduler,
    tenant: &Arc<Tenant>,
    template: &Template,
    name: &str,
) -> Result<(Binding, Runner), Failure> {
    Start::new(scheduler, tenant, Recipient::Pool(template), name).run().await
}

/// Gives a runner its session.
pub async fn bind(scheduler: &Scheduler, turn: &Turn, pod_uid: &str, runner: &Runner) -> Result<(), String> {
    let session_id = &turn.session_id;
    let ledger = scheduler.term.ledger();
    let keyring = &scheduler.keyring;
    let (checkpoint, recap) = tokio::try_join!(ledger.latest_checkpoint(session_id), recap::for_new_pod(ledger, turn))
        .map_err(|error| format!("its session cannot be read: {error}"))?;
    let assignment = link::BindRequest {
        session_id: session_id.to_owned(),
        size_limit: scheduler.config.sessions.size_limit(),
        checkpoint,
        recap,
        broker_url: scheduler.broker_address.url().await,
        token: keyring.token(pod_uid),
        frame_key: keyring.frame_key(pod_uid),
    };
    runner.bind(&assignment).await.map_err(unreachable)
}

fn unreachable(error: reqwest::Error) -> String {
    format!("the operator cannot reach port {}: {}", link::RUNNER_PORT, root_cause(&error))
}

#[derive(Clone, Copy)]
enum Recipient<'a> {
    Turn(&'a LiveTurn),
    Pool(&'a Template),
}

impl<'a> Recipient<'a> {
    fn plan(self) -> &'a Plan {
        match self {
            Self::Turn(live) => &live.turn.plan,
            Self::Pool(template) => &template.plan,
        }
    }
}

struct Start<'a> {
    scheduler: &'a Scheduler,
    tenant: &'a Arc<Tenant>,
    recipient: Recipient<'a>,
    name: &'a str,
    /// The deadline counts from here. A wait for room that is about to be free moves it.
    began: Instant,
    unschedulable_since: Option<Instant>,
    next_look: Instant,
    scale_up: ScaleUp,
    setup_error: Option<SetupError>,
    is_pull_delayed: bool,
    /// What held it up last, and the cause that it fails with if that lasts.
    obstacle: String,
    cause: Cause,
}

impl<'a> Start<'a> {
    fn new(scheduler: &'a Scheduler, tenant: &'a Arc<Tenant>, recipient: Recipient<'a>, name: &'a str) -> Self {
        Self {
            scheduler,
            tenant,
            recipient,
            name,
            began: Instant::now(),
            unschedulable_since: None,
            next_look: Instant::now() + FIRST_LOOK,
            scale_up: ScaleUp::Unknown,
            setup_error: None,
            is_pull_delayed: false,
            obstacle: String::new(),
            cause: Cause::PodStartFailed,
        }
    }

    async fn run(mut self) -> Result<(Binding, Runner), Failure> {
        let name = self.name;
        let seconds = self.scheduler.config.sessions.start_seconds;
        let mut changes = self.tenant.pods.watch(name);
        while self.began.elapsed().as_secs() < seconds.into() {
            self.cause = Cause::PodStartFailed;
            match self.tenant.pods.get(name) {
                None => self.create().await?,
                // A deleted Pod is waited out, and then created again.
                Some(pod) if pod.metadata.deletion_timestamp.is_some() => self.hold_up(None),
                Some(pod) => {
                    if let Some(ready) = self.examine(&pod).await? {
                        return Ok(ready);
                    }
                }
            }
            let _ = timeout(RETRY, changes.changed()).await;
        }
        Err(Failure::new(self.cause, format!("Pod '{name}' was not ready after {seconds} seconds. {}", self.obstacle)))
    }

    /// Returns the Pod once it is ready, and `None` while it may yet become so.
    async fn examine(&mut self, pod: &Pod) -> Result<Option<(Binding, Runner)>, Failure> {
        let uid = pod.uid().unwrap_or_default();
        match health(pod) {
            Health::Starting => self.await_kubelet(pod, &uid).await?,
            Health::Unschedulable(message) => self.await_node(pod, &uid, message).await?,
            Health::PullDelayed(message) => {
                self.is_pull_delayed = true;
                self.cause = Cause::ImagePullFailed;
                self.hold_up(Some(("ImagePullDelayed", message)));
            }
            Health::Stuck(failure) if self.is_pull_delayed && is_unexplained_back_off(&failure) => {
                self.cause = Cause::ImagePullFailed;
            }
            Health::Ended(failure) if failure.cause == Cause::Interrupted => {
                return Err(Failure { cause: Cause::PodStartFailed, ..failure });
            }
            Health::Stuck(failure) | Health::Ended(failure) => return Err(failure),
            Health::Running(address) => {
                let why = match timeout(GREETING_TIMEOUT, self.greet(uid, address)).await {
                    Ok(Ok(ready)) => return Ok(Some(ready)),
                    Ok(Err(GreetingError::Refused(why))) => return Err(Failure::new(Cause::PodStartFailed, why)),
                    Ok(Err(GreetingError::Unreachable(why))) => why,
                    Err(_) => "its runner is silent.".into(),
                };
                self.hold_up(Some(("RunnerUnreachable", format!("The Pod is running, but {why}"))));
            }
        }
        Ok(None)
    }

    /// Notes the reason and the message of what is in the way, or that nothing is.
    fn hold_up(&mut self, obstacle: Option<(&'static str, String)>) {
        self.obstacle = obstacle.as_ref().map(|(_, message)| message.clone()).unwrap_or_default();
        if let Recipient::Turn(live) = self.recipient
            && live.set_holdup(obstacle.map(|(reason, message)| Holdup::Blocked { reason, message }))
        {
            self.tenant.tasks.touch(&live.turn.task_name);
        }
    }

    async fn create(&mut self) -> Result<(), Failure> {
        let plan = self.recipient.plan();
        let owner = match self.recipient {
            Recipient::Turn(live) => (SESSION_LABEL, live.turn.session_id.as_str()),
            Recipient::Pool(template) => (POOL_LABEL, template.id.as_str()),
        };
        let base = self.scheduler.config.bases.get(&plan.base).ok_or_else(|| {
            Failure::new(Cause::PodStartFailed, format!("Base '{}' is no longer installed.", plan.base))
        })?;
        let mut pod = self.scheduler.build_pod(self.tenant, self.name, owner, plan, base).await;
        pod.owner_references_mut().extend(self.tenant.pod_owner());
        let pods = &self.tenant.pods.api;
        let options = PostParams::default();
        let Err(error) = call_confirmed(&self.scheduler.client, || pods.create(&options, &pod)).await else {
            return Ok(());
        };
        match lasting_refusal(&error).map(|message| (quota::of_refusal(message), message)) {
            Some((Some(quota), message)) => self.await_quota(quota, message).await,
            Some((None, message)) => Err(Failure::new(Cause::AdmissionRefused, message)),
            None => {
                if status_code(&error) != Some(409) {
                    self.hold_up(Some(("PodNotCreated", format!("The Pod cannot be created yet: {error}"))));
                }
                Ok(())
            }
        }
    }

    async fn await_quota(&mut self, quota: Quota, message: &str) -> Result<(), Failure> {
        // A pool has its own pauses between tries, and must not compete with tasks.
        if let Recipient::Pool(_) = self.recipient {
            return Err(Failure::new(Cause::AdmissionRefused, message));
        }
        self.cause = Cause::AdmissionRefused;
        self.hold_up(Some(("QuotaExceeded", message.to_owned())));
        if quota == Quota::Full {
            self.make_room_in_quota().await;
            self.began = Instant::now();
            self.next_look = self.began + FIRST_LOOK;
        }
        Ok(())
    }

    /// Has one warm or idle Pod make way for this one. Returns when it is time to try again.
    async fn make_room_in_quota(&self) {
        let fleet = self.scheduler.fleet(self.tenant);
        let _in_line = fleet.quota_line.lock().await;
        // A Pod counts against a quota until it is gone, or its grace period is over.
        {
            let mut shared = fleet.shared.lock();
            shared.quota_full_at = Some(Instant::now());
            shared.needs_quota_room |= self.tenant.pods.store.find(pod::is_leaving).is_none();
        }
        fleet.wake.notify_one();
        sleep(BETWEEN_QUOTA_TRIES).await;
    }

    async fn await_node(&mut self, pod: &Pod, pod_uid: &str, message: String) -> Result<(), Failure> {
        let tenants = self.scheduler.tenants.all();
        let leaving: Vec<_> =
            tenants.iter().flat_map(|tenant| tenant.pods.store.state_filter(pod::is_leaving)).collect();
        if pod::will_have_room(pod, &message, &leaving) {
            self.unschedulable_since = Some(Instant::now());
            self.began = Instant::now();
            self.hold_up(Some(("Unschedulable", message)));
            return Ok(());
        }
        let since = *self.unschedulable_since.get_or_insert_with(Instant::now);
        let is_overdue = since.elapsed().as_secs() >= self.scheduler.config.sessions.unschedulable_seconds.into();
        self.cause = Cause::Unschedulable;
        self.hold_up(Some(("Unschedulable", message.clone())));
        if is_overdue && self.scale_up == ScaleUp::Unknown {
            self.next_look = Instant::now();
        }
        self.read_events(pod_uid).await;
        match &self.scale_up {
            ScaleUp::Refused(why) => {
                Err(Failure::new(Cause::Unschedulable, format!("{message} The autoscaler says: {why}")))
            }
            ScaleUp::Unknown if is_overdue => Err(Failure::new(Cause::Unschedulable, message)),
            _ => Ok(()),
        }
    }

    async fn await_kubelet(&mut self, pod: &Pod, pod_uid: &str) -> Result<(), Failure> {
        if self.unschedulable_since.take().is_some() {
            self.next_look = Instant::now() + FIRST_LOOK;
        }
        self.read_events(pod_uid).await;
        match &self.setup_error {
            Some(error) if error.is_lasting => return Err(Failure::new(Cause::PodStartFailed, &error.message)),
            error => self.hold_up(error.as_ref().map(|error| ("PodNotStarted", error.message.clone()))),
        }
        if let Some(service) = awaited_service(pod) {
            self.obstacle = format!("Service '{service}' has not passed its readiness probe.");
        }
        Ok(())
    }

    /// Does nothing until a look is due. Events cannot be watched by Pod without a watch for each.
    async fn read_events(&mut self, pod_uid: &str) {
        if Instant::now() < self.next_look {
            return;
        }
        self.next_look = Instant::now() + (self.began.elapsed() / 2).clamp(FIRST_LOOK, LONGEST_BETWEEN_LOOKS);
        let api = Api::<Event>::namespaced(self.scheduler.client.clone(), &self.tenant.namespace);
        if let Ok(found) = call(api.list(&ListParams::default().fields(&format!("involvedObject.uid={pod_uid}")))).await
        {
            self.scale_up = events::scale_up(&found.items);
            self.setup_error = events::setup_error(&found.items);
        }
    }

    /// Reads the runner's key, and gives the runner its session or its pool's preparation.
    async fn greet(&self, pod_uid: String, address: IpAddr) -> Result<(Binding, Runner), GreetingError> {
        let pod_name = self.name.to_owned();
        let (version, key) = read_hello(&self.tenant.pods.api, &pod_name).await.map_err(GreetingError::Unreachable)?;
        if version != link::VERSION {
            return Err(GreetingError::Refused(format!(
                "The image's runner speaks link version {version}, and the operator version {}.",
                link::VERSION
            )));
        }
        let runner = Runner::new(&self.scheduler.keyring.identity, address, key.clone());
        match self.recipient {
            Recipient::Turn(live) => {
                bind(self.scheduler, &live.turn, &pod_uid, &runner).await.map_err(GreetingError::Unreachable)?;
            }
            Recipient::Pool(template) => {
                let preparation = template.preparation(self.scheduler, self.tenant, self.name).await;
                let (preparation, _memory) = preparation
                    .map_err(|error| GreetingError::Unreachable(format!("its skills cannot be read: {error}")))?;
                let prepared = runner.prepare(&preparation).await;
                if !prepared.map_err(|error| GreetingError::Unreachable(unreachable(error)))? {
                    return Err(GreetingError::Refused("The Pod has had a session.".into()));
                }
            }
        }
        let plan = self.recipient.plan();
        if self.scheduler.config.bases.get(&plan.base).is_some_and(Base::is_builtin) {
            probes::probe_landlock(self.tenant.clone(), runner.clone(), plan.harness.clone());
        }
        probes::probe_isolation(self.tenant.clone(), runner.clone(), self.scheduler.broker_address.url().await);
        Ok((Binding { pod_name, pod_uid, runner_key: key.to_string() }, runner))
    }
}

/// Why a running Pod's runner is not ready for its recipient.
enum GreetingError {
    /// It is worth another try.
    Unreachable(String),
    Refused(String),
}

impl Scheduler {
    /// The Pod for a plan. `owner` is the label that says whose it is, and its value.
    pub(super) async fn build_pod(
        &self,
        tenant: &Tenant,
        name: &str,
        owner: (&str, &str),
        plan: &Plan,
        base: &Base,
    ) -> Pod {
        let operator_key = self.keyring.identity.public_key();
        let mut fetch = None;
        if let Some(EnvironmentPlan { id, mount, version, is_build: false }) = &plan.environment {
            let reader =
                EnvironmentReader { tenant: &tenant.namespace, pod: name, environment_id: id, version: *version };
            fetch = Some(EnvironmentFetch {
                operator_key: operator_key.to_string(),
                broker_url: self.broker_address.url().await,
                token: self.keyring.environment_token(&reader),
                path: mount.clone(),
            });
        }
        let builder = PodBuilder {
            name,
            owner,
            plan,
            base,
            runner_image: &self.config.runner_image,
            platform: &self.config.sessions.pod,
            trusted_ca: &self.config.trusted_ca,
            operator_key,
            fetch,
        };
        builder.build()
    }
}
