//! Brings a session's Pod from nothing to a bound runner, or a pool's to a warm one. No turn has begun in it, so every step
//! may be repeated.

use std::net::IpAddr;
use std::time::Duration;

use k8s_openapi::api::core::v1::{Event, Pod};
use kube::api::{ListParams, PostParams};
use kube::{Api, ResourceExt};
use tokio::time::{Instant, timeout};

use crate::admission::recap;
use crate::cluster::{Tenant, call, call_confirmed, lasting_refusal, status_code};
use crate::controller::fleet::keeper::Recipe;
use crate::controller::{Controller, confinement, isolation};
use crate::crd::{POOL_LABEL, SESSION_LABEL};
use crate::link::{self, Binding, Cause, Failure};
use crate::pod::events::{self, ScaleUp, SetupError};
use crate::pod::health::{Health, awaited_service, health, is_unexplained_back_off};
use crate::pod::quota::{self, Quota};
use crate::pod::spec::Blueprint;
use crate::pod::{Runner, read_hello};
use crate::store::Plan;
use crate::text::root_cause;
use crate::turn::LiveTurn;

/// The watch drives each step. This is for a step that failed, and for the scheduling deadline.
const RETRY: Duration = Duration::from_secs(1);
const GREETING_TIMEOUT: Duration = Duration::from_secs(10);
/// Most Pods run sooner. The Events of one that does not are read after this, and then ever more rarely.
const FIRST_LOOK: Duration = Duration::from_secs(3);
const LONGEST_BETWEEN_LOOKS: Duration = Duration::from_secs(30);

pub async fn start(
    controller: &Controller,
    tenant: &Tenant,
    live: &LiveTurn,
    name: &str,
) -> Result<(Binding, Runner), Failure> {
    Start::new(controller, tenant, Purpose::Turn(live), name).run().await
}

pub async fn start_warm(
    controller: &Controller,
    tenant: &Tenant,
    recipe: &Recipe,
    name: &str,
) -> Result<(Binding, Runner), Failure> {
    Start::new(controller, tenant, Purpose::Pool(recipe), name).run().await
}

/// Gives a runner its session.
pub async fn bind(controller: &Controller, session_id: &str, pod_uid: &str, runner: &Runner) -> Result<(), String> {
    let (ledger, keyring) = (&controller.ledger, &controller.keyring);
    let (checkpoint, recap) =
        tokio::try_join!(ledger.latest_checkpoint(session_id), recap::for_new_pod(ledger, session_id))
            .map_err(|error| format!("its session cannot be read: {error}"))?;
    let assignment = link::Assignment {
        session_id: session_id.to_owned(),
        size_limit: controller.config.sessions.size_limit(),
        checkpoint,
        recap,
        broker_url: controller.broker_address.url().await,
        token: keyring.token(pod_uid),
        frame_key: keyring.frame_key(pod_uid),
    };
    runner.bind(&assignment).await.map_err(unreachable)
}

fn unreachable(error: reqwest::Error) -> String {
    format!("the operator cannot reach port {}: {}", link::RUNNER_PORT, root_cause(&error))
}

#[derive(Clone, Copy)]
enum Purpose<'a> {
    Turn(&'a LiveTurn),
    Pool(&'a Recipe),
}

impl<'a> Purpose<'a> {
    fn plan(self) -> &'a Plan {
        match self {
            Self::Turn(live) => &live.turn.plan,
            Self::Pool(recipe) => &recipe.plan,
        }
    }
}

struct Start<'a> {
    controller: &'a Controller,
    tenant: &'a Tenant,
    purpose: Purpose<'a>,
    name: &'a str,
    /// The deadline counts from here. A wait for room in a quota moves it.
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
    fn new(controller: &'a Controller, tenant: &'a Tenant, purpose: Purpose<'a>, name: &'a str) -> Self {
        Self {
            controller,
            tenant,
            purpose,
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
        let (name, seconds) = (self.name, self.controller.config.sessions.start_seconds);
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

    /// `None` while it may yet become ready.
    async fn examine(&mut self, pod: &Pod) -> Result<Option<(Binding, Runner)>, Failure> {
        let uid = pod.uid().unwrap_or_default();
        match health(pod) {
            Health::Starting => self.await_kubelet(pod, &uid).await?,
            Health::Unschedulable(message) => self.await_node(&uid, message).await?,
            Health::PullDelayed(message) => {
                (self.is_pull_delayed, self.cause) = (true, Cause::ImagePullFailed);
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
                    Ok(Ok(ready)) => return ready.map(Some),
                    Ok(Err(why)) => why,
                    Err(_) => "its runner is silent.".into(),
                };
                self.hold_up(Some(("RunnerUnreachable", format!("The Pod is running, but {why}"))));
            }
        }
        Ok(None)
    }

    fn hold_up(&mut self, holdup: Option<(&'static str, String)>) {
        self.obstacle = holdup.as_ref().map(|(_, message)| message.clone()).unwrap_or_default();
        if let Purpose::Turn(live) = self.purpose
            && std::mem::replace(&mut *live.holdup.lock(), holdup.clone()) != holdup
        {
            self.tenant.tasks.touch(&live.turn.task_name);
        }
    }

    async fn create(&mut self) -> Result<(), Failure> {
        let (config, plan) = (&self.controller.config, self.purpose.plan());
        let owner = match self.purpose {
            Purpose::Turn(live) => (SESSION_LABEL, live.turn.session_id.as_str()),
            Purpose::Pool(recipe) => (POOL_LABEL, recipe.id.as_str()),
        };
        let base = (config.bases.get(&plan.base)).ok_or_else(|| {
            Failure::new(Cause::PodStartFailed, format!("Base '{}' is no longer installed.", plan.base))
        })?;
        let blueprint = Blueprint {
            name: self.name,
            owner,
            plan,
            base,
            runner_image: &config.runner_image,
            platform: &config.sessions.pod,
            trusted_ca: &config.trusted_ca,
            operator_key: self.controller.keyring.identity.public_key(),
        };
        let mut pod = blueprint.build();
        pod.owner_references_mut().extend(self.tenant.pod_owner());
        let (pods, options) = (&self.tenant.pods.api, PostParams::default());
        let Err(error) = call_confirmed(&self.controller.client, || pods.create(&options, &pod)).await else {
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
        if let Purpose::Pool(_) = self.purpose {
            return Err(Failure::new(Cause::AdmissionRefused, message));
        }
        self.cause = Cause::AdmissionRefused;
        self.hold_up(Some(("QuotaExceeded", message.to_owned())));
        if quota == Quota::Full {
            self.controller.make_room_in_quota(self.tenant).await;
            (self.began, self.next_look) = (Instant::now(), Instant::now() + FIRST_LOOK);
        }
        Ok(())
    }

    async fn await_node(&mut self, pod_uid: &str, message: String) -> Result<(), Failure> {
        let since = *self.unschedulable_since.get_or_insert_with(Instant::now);
        let is_overdue = since.elapsed().as_secs() >= self.controller.config.sessions.unschedulable_seconds.into();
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
        let api = Api::<Event>::namespaced(self.controller.client.clone(), &self.tenant.namespace);
        if let Ok(found) = call(api.list(&ListParams::default().fields(&format!("involvedObject.uid={pod_uid}")))).await
        {
            (self.scale_up, self.setup_error) = (events::scale_up(&found.items), events::setup_error(&found.items));
        }
    }

    /// The outer error is worth another try.
    async fn greet(&self, pod_uid: String, address: IpAddr) -> Result<Result<(Binding, Runner), Failure>, String> {
        let pod_name = self.name.to_owned();
        let (version, key) = read_hello(&self.tenant.pods.api, &pod_name).await?;
        if version != link::VERSION {
            let message = format!(
                "The image's runner speaks link version {version}, and the operator version {}.",
                link::VERSION
            );
            return Ok(Err(Failure::new(Cause::PodStartFailed, message)));
        }
        let runner = Runner::new(&self.controller.keyring.identity, address, key.clone());
        match self.purpose {
            Purpose::Turn(live) => bind(self.controller, &live.turn.session_id, &pod_uid, &runner).await?,
            Purpose::Pool(recipe) if runner.prepare(&recipe.preparation).await.map_err(unreachable)? => {}
            Purpose::Pool(_) => return Ok(Err(Failure::new(Cause::PodStartFailed, "The Pod has had a session."))),
        }
        if let Some(tenant) = self.controller.tenants.get(&self.tenant.namespace) {
            confinement::probe(self.controller, tenant.clone(), runner.clone(), self.purpose.plan());
            isolation::probe(tenant, runner.clone(), &self.controller.broker_address.url().await);
        }
        Ok(Ok((Binding { pod_name, pod_uid, runner_key: key.to_string() }, runner)))
    }
}
