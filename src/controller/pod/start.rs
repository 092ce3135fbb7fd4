//! Brings a session's Pod from nothing to a bound runner, or a pool's to a warm one. No turn has begun in it, so every step
//! may be repeated.

use std::net::IpAddr;
use std::time::Duration;

use k8s_openapi::api::core::v1::{Event, Pod};
use kube::api::{ListParams, PostParams};
use kube::{Api, ResourceExt};
use tokio::time::{Instant, timeout};

use super::health::{Health, awaited_service, health};
use super::spec::Blueprint;
use crate::bridge::{LiveTurn, Runner, read_hello};
use crate::cluster::{Tenant, call, call_confirmed, lasting_refusal, status_code};
use crate::controller::fleet::keeper::Recipe;
use crate::controller::{Controller, isolation, recap};
use crate::crd::{POOL_LABEL, SESSION_LABEL};
use crate::link::{self, Binding, Cause, Failure};
use crate::text::root_cause;

/// The watch drives each step. This is for a step that failed, and for the scheduling deadline.
const RETRY: Duration = Duration::from_secs(1);
const QUOTA_LAG: Duration = Duration::from_secs(2);
const GREETING_TIMEOUT: Duration = Duration::from_secs(10);
/// What the Cluster Autoscaler and Karpenter say of a Pod that they are finding a node for.
const SCALE_UP_REASONS: [&str; 2] = ["TriggeredScaleUp", "Nominated"];

pub async fn start(
    controller: &Controller,
    tenant: &Tenant,
    live: &LiveTurn,
    name: &str,
) -> Result<(Binding, Runner), Failure> {
    Start::new(controller, tenant, Purpose::Turn(live), name).within_deadline().await
}

pub async fn start_warm(
    controller: &Controller,
    tenant: &Tenant,
    recipe: &Recipe,
    name: &str,
) -> Result<(Binding, Runner), Failure> {
    Start::new(controller, tenant, Purpose::Pool(recipe), name).within_deadline().await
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
        broker_url: controller.config.broker_url.clone(),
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

struct Start<'a> {
    controller: &'a Controller,
    tenant: &'a Tenant,
    purpose: Purpose<'a>,
    name: &'a str,
    unschedulable_since: Option<Instant>,
    node_is_coming: bool,
    /// When the last Pod was seen leaving, or else when this start began.
    room_since: Instant,
    /// What held it up last.
    obstacle: String,
}

impl<'a> Start<'a> {
    fn new(controller: &'a Controller, tenant: &'a Tenant, purpose: Purpose<'a>, name: &'a str) -> Self {
        Self {
            controller,
            tenant,
            purpose,
            name,
            unschedulable_since: None,
            node_is_coming: false,
            room_since: Instant::now(),
            obstacle: String::new(),
        }
    }

    async fn within_deadline(mut self) -> Result<(Binding, Runner), Failure> {
        let (name, seconds) = (self.name, self.controller.config.sessions.start_seconds);
        let started = timeout(Duration::from_secs(seconds.into()), self.run()).await;
        started.unwrap_or_else(|_| {
            let cause = if self.unschedulable_since.is_some() { Cause::Unschedulable } else { Cause::PodStartFailed };
            Err(Failure::new(cause, format!("Pod '{name}' was not ready after {seconds} seconds. {}", self.obstacle)))
        })
    }

    async fn run(&mut self) -> Result<(Binding, Runner), Failure> {
        let name = self.name;
        let mut changes = self.tenant.pods.watch(name);
        loop {
            let pod = self.tenant.pods.get(name);
            let uid = pod.as_ref().and_then(|pod| pod.uid()).unwrap_or_default();
            // A deleted Pod is waited out, and then created again.
            let health =
                |pod: &Pod| if pod.metadata.deletion_timestamp.is_some() { Health::Starting } else { health(pod) };
            match pod.as_deref().map(health) {
                None => self.create().await?,
                Some(Health::Starting) => {
                    self.unschedulable_since = None;
                    self.hold_up(None);
                    if let Some(service) = pod.as_deref().and_then(awaited_service) {
                        self.obstacle = format!("Service '{service}' has not passed its readiness probe.");
                    }
                }
                Some(Health::Unschedulable(message)) => self.await_node(&uid, message).await?,
                Some(Health::Ended(failure)) if failure.cause == Cause::Interrupted => {
                    return Err(Failure { cause: Cause::PodStartFailed, ..failure });
                }
                Some(Health::Stuck(failure) | Health::Ended(failure)) => return Err(failure),
                Some(Health::Running(address)) => match timeout(GREETING_TIMEOUT, self.greet(uid, address)).await {
                    Ok(Ok(ready)) => return ready,
                    Ok(Err(why)) => self.hold_up(Some(("RunnerUnreachable", format!("The Pod is running, but {why}")))),
                    Err(_) => self
                        .hold_up(Some(("RunnerUnreachable", "The Pod is running, but its runner is silent.".into()))),
                },
            }
            let _ = timeout(RETRY, changes.changed()).await;
        }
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
        let config = &self.controller.config;
        let (plan, owner) = match self.purpose {
            Purpose::Turn(LiveTurn { turn, .. }) => (&turn.plan, (SESSION_LABEL, turn.session_id.as_str())),
            Purpose::Pool(recipe) => (&recipe.plan, (POOL_LABEL, recipe.id.as_str())),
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
        // A Pod that has made room for this one counts against a quota until it is gone.
        if self.tenant.pods.store.find(|pod| pod.metadata.deletion_timestamp.is_some()).is_some() {
            self.room_since = Instant::now();
        }
        let may_pass = |message: &&str| message.contains("exceeded quota") && self.room_since.elapsed() < QUOTA_LAG;
        if let Some(message) = lasting_refusal(&error).filter(|message| !may_pass(message)) {
            return Err(Failure::new(Cause::AdmissionRefused, message));
        }
        if status_code(&error) != Some(409) {
            self.hold_up(Some(("PodNotCreated", format!("The Pod cannot be created yet: {error}"))));
        }
        Ok(())
    }

    async fn await_node(&mut self, pod_uid: &str, message: String) -> Result<(), Failure> {
        let since = *self.unschedulable_since.get_or_insert_with(Instant::now);
        self.hold_up(Some(("Unschedulable", message.clone())));
        if self.node_is_coming
            || since.elapsed().as_secs() < self.controller.config.sessions.unschedulable_seconds.into()
        {
            return Ok(());
        }
        let events = Api::<Event>::namespaced(self.controller.client.clone(), &self.tenant.namespace);
        let events = call(events.list(&ListParams::default().fields(&format!("involvedObject.uid={pod_uid}")))).await;
        self.node_is_coming = events
            .iter()
            .flatten()
            .any(|event| SCALE_UP_REASONS.contains(&event.reason.as_deref().unwrap_or_default()));
        if self.node_is_coming { Ok(()) } else { Err(Failure::new(Cause::Unschedulable, message)) }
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
            isolation::probe(tenant, runner.clone(), &self.controller.config.broker_url);
        }
        Ok(Ok((Binding { pod_name, pod_uid, runner_key: key.to_string() }, runner)))
    }
}
