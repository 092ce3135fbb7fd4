//! The fields that go beyond UHP: a harness's setup, check and services.
//!
//! A write that leaves one out keeps it, since a client of plain UHP does not know of it. `null` removes it.
//! A client cannot name a Secret or a ConfigMap, but can send back an entry that does.

use serde::Serialize;
use serde_json::{Map, Value, json};
use utoipa::ToSchema;

use super::strict::Strict;
use crate::crd::{
    CheckFile, CheckSpec, HarnessSpec, MAX_CHECK_FILES, MAX_CHECK_RETRIES, MAX_COMMAND_BYTES, MAX_SERVICES, Service,
    SetupSpec,
};
use crate::link::BundleFile;
use crate::package::Folder;
use crate::redact::{REDACTED, hide_credentials};
use crate::uhp::ApiError;

const SETUP: &str = "uhpop_setup";
const CHECK: &str = "uhpop_check";
const SERVICES: &str = "uhpop_services";

/// A command that runs once for a new session.
#[derive(Serialize, ToSchema)]
pub struct Setup {
    #[schema(min_length = 1, max_length = 65536)]
    command: String,
}

impl Setup {
    pub fn new(SetupSpec { command }: &SetupSpec) -> Self {
        Self { command: command.clone() }
    }
}

/// A command that judges each task's work.
#[derive(Serialize, ToSchema)]
pub struct Check {
    #[schema(min_length = 1, max_length = 65536)]
    command: String,
    /// The files that only the command sees. An entry that names a ConfigMap can only be sent back as it was read.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schema(nullable, max_items = 32)]
    files: Vec<CheckFile>,
    /// How often a failure goes back to the agent.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(maximum = 10)]
    retries: Option<u32>,
}

impl Check {
    pub fn new(CheckSpec { command, files, retries }: &CheckSpec) -> Self {
        Self { command: command.clone(), files: files.clone(), retries: *retries }
    }
}

/// A container beside the agent, as in the resource's `pod.services`. One that names a Secret or has a redacted
/// value can only be sent back as it was read.
#[derive(Serialize, ToSchema)]
#[schema(as = Service)]
pub struct ServiceView {
    name: String,
    image: String,
    #[serde(flatten)]
    settings: Map<String, Value>,
}

impl ServiceView {
    pub fn new(service: &Service) -> Self {
        let Value::Object(mut settings) = shown(service) else { unreachable!("a service is an object") };
        let mut take = |field| {
            settings.shift_remove(field).and_then(|value| value.as_str().map(str::to_owned)).unwrap_or_default()
        };
        Self { name: take("name"), image: take("image"), settings }
    }
}

/// The setup that a harness has after this write.
pub fn read_setup(fields: &mut Strict, old: Option<&HarnessSpec>) -> Result<Option<SetupSpec>, ApiError> {
    let is_sent = fields.has(SETUP);
    let sent = fields.object(SETUP)?.map(setup).transpose()?;
    Ok(if is_sent { sent } else { old.and_then(|old| old.setup.clone()) })
}

/// The check that a harness has after this write.
pub fn read_check(fields: &mut Strict, old: Option<&HarnessSpec>) -> Result<Option<CheckSpec>, ApiError> {
    let old = old.and_then(|old| old.check.as_ref());
    let is_sent = fields.has(CHECK);
    let sent = fields.object(CHECK)?.map(|fields| check(fields, old)).transpose()?;
    Ok(if is_sent { sent } else { old.cloned() })
}

/// The services that a harness has after this write.
pub fn read_services(fields: &mut Strict, old: Option<&HarnessSpec>) -> Result<Vec<Service>, ApiError> {
    let old = old.map(services_of).unwrap_or_default();
    let is_sent = fields.has(SERVICES);
    let sent = fields.objects(SERVICES, MAX_SERVICES)?.into_iter().map(|fields| service(fields, old));
    let sent = sent.collect::<Result<_, _>>()?;
    Ok(if is_sent { sent } else { old.to_vec() })
}

pub fn services_of(spec: &HarnessSpec) -> &[Service] {
    spec.pod.as_ref().map_or(&[], |pod| &pod.services)
}

pub fn set_services(spec: &mut HarnessSpec, services: Vec<Service>) {
    if spec.pod.is_some() || !services.is_empty() {
        spec.pod.get_or_insert_default().services = services;
    }
}

fn setup(mut fields: Strict) -> Result<SetupSpec, ApiError> {
    Ok(SetupSpec { command: command(&mut fields)? })
}

/// Takes the last of an object's fields.
fn command(fields: &mut Strict) -> Result<String, ApiError> {
    let command = fields.text("command", MAX_COMMAND_BYTES)?;
    fields.finish()?;
    let command = command.filter(|text| !text.trim().is_empty() && !text.contains('\0'));
    command.ok_or_else(|| fields.unusable("command", "must be a shell command"))
}

fn check(mut fields: Strict, old: Option<&CheckSpec>) -> Result<CheckSpec, ApiError> {
    let retries = fields.take::<f64>("retries", "an integer")?;
    if retries.is_some_and(|count| count.fract() != 0.0 || !(0.0..=MAX_CHECK_RETRIES.into()).contains(&count)) {
        return Err(fields.unusable("retries", &format!("must be an integer from 0 to {MAX_CHECK_RETRIES}")));
    }
    let file = |mut file: Strict| {
        if let Some(same) = old.iter().flat_map(|old| &old.files).find(|old| json!(old) == file.rest()) {
            return Ok(same.clone());
        }
        let path = file.text("path", usize::MAX)?;
        let content = file.take::<String>("content", "a string")?;
        file.finish()?;
        let alone = BundleFile { path: path.clone().unwrap_or_default(), content: None, content_base64: None };
        if let Some((_, fault)) = Folder(vec![alone]).fault() {
            return Err(file.unusable("path", fault));
        }
        Ok(CheckFile { path, content: Some(content.unwrap_or_default()), config_map: None, key: None })
    };
    let files = fields.objects("files", MAX_CHECK_FILES)?.into_iter().map(file).collect::<Result<_, ApiError>>()?;
    Ok(CheckSpec { command: command(&mut fields)?, files, retries: retries.map(|count| count as u32) })
}

fn shown(service: &Service) -> Value {
    let mut view = json!(service);
    hide_credentials(&mut view, |_| false);
    view
}

/// Reads a service. It has the resource's own form, and the API server checks its values.
fn service(fields: Strict, old: &[Service]) -> Result<Service, ApiError> {
    let sent = fields.rest();
    if let Some(same) = old.iter().find(|old| shown(old) == sent) {
        return Ok(same.clone());
    }
    let service: Service = serde_json::from_value(sent.clone())
        .map_err(|error| fields.unusable_whole(&format!("is not a service: {error}")))?;
    if let Some(stray) = unknown_field(&sent, &json!(service)) {
        return Err(fields.unusable(&stray, "is not a field here"));
    }
    if service.env.iter().any(|variable| variable.value_from.is_some()) {
        return Err(fields.unusable("env", "cannot name a Secret, unless the service is sent back as it was read"));
    }
    if sent.to_string().contains(REDACTED) {
        return Err(fields.unusable_whole("has changed, so send its redacted values again"));
    }
    Ok(service)
}

/// The path of the first field that has a value in `sent`, and is not in `understood`.
fn unknown_field(sent: &Value, understood: &Value) -> Option<String> {
    match sent {
        Value::Object(fields) => fields.iter().find_map(|(name, value)| match understood.get(name) {
            Some(known) => unknown_field(value, known)
                .map(|rest| format!("{name}{}{rest}", if value.is_array() { "" } else { "." })),
            None => (![json!(null), json!([]), json!({})].contains(value)).then(|| name.clone()),
        }),
        Value::Array(items) => items
            .iter()
            .enumerate()
            .find_map(|(index, item)| unknown_field(item, &understood[index]).map(|rest| format!("[{index}].{rest}"))),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::api::harnesses::request::HarnessDraft;
    use crate::api::openapi::tests::assert_fits;

    fn old() -> HarnessSpec {
        let secret = json!({"name": "A", "valueFrom": {"secretKeyRef": {"name": "s", "key": "k"}}});
        let service =
            json!({"name": "db", "image": "i", "env": [secret, {"name": "DB_PASSWORD", "value": "hunter22"}]});
        let check = json!({"command": "c", "files": [{"configMap": "tests"}]});
        let spec = json!({"base": "b", "setup": {"command": "s"}, "check": check, "pod": {"services": [service]}});
        serde_json::from_value(spec).unwrap()
    }

    fn write(body: Value) -> Result<Value, String> {
        let mut fields = Strict::new(body.as_object().unwrap().clone());
        let sent = HarnessDraft::read(&mut fields, Some(&old())).map_err(|error| error.error.message)?;
        let mut spec = HarnessSpec {
            base: "b".into(),
            setup: sent.uhpop_setup,
            check: sent.uhpop_check,
            ..HarnessSpec::default()
        };
        set_services(&mut spec, sent.uhpop_services);
        Ok(json!(spec))
    }

    #[test]
    fn what_is_left_out_or_sent_back_stays_and_null_removes() {
        let spec = old();
        let view = json!({
            SETUP: spec.setup.as_ref().map(Setup::new),
            CHECK: spec.check.as_ref().map(Check::new),
            SERVICES: [ServiceView::new(&services_of(&spec)[0])],
        });
        assert_fits("HarnessDraft", &view);
        assert!(!view.to_string().contains("hunter22"));
        assert_eq!([write(json!({})), write(view)], [Ok(json!(old())), Ok(json!(old()))]);
        assert_eq!(write(json!({SETUP: null, CHECK: null, SERVICES: null})), Ok(json!({"base": "b"})));
    }

    #[test]
    fn a_refusal_names_the_field() {
        let mut moved = shown(&services_of(&old())[0]);
        moved["image"] = json!("other");
        let service = |field: &str, value| json!({SERVICES: [{"name": "a", "image": "i", field: value}]});
        let file = |file| json!({CHECK: {"command": "c", "files": [file]}});
        for (body, named) in [
            (json!({SETUP: {"command": " "}}), "'uhpop_setup.command' must"),
            (json!({SETUP: {"comand": "a"}}), "the closest is 'command'"),
            (json!({CHECK: {"command": "a", "retries": 11}}), "from 0 to 10"),
            (file(json!({"path": "../a", "content": ""})), "'uhpop_check.files[0].path' must"),
            (file(json!({"configMap": "other"})), "files[0].configMap' is not a field"),
            (json!({SERVICES: [moved]}), "cannot name a Secret"),
            (json!({SERVICES: [{"name": "a"}]}), "'uhpop_services[0]' is not a service: missing field `image`"),
            (service("env", json!([{"name": "A", "value": REDACTED}])), "redacted values"),
            (service("env", json!([{"name": "A", "valu": "b"}])), "[0].env[0].valu' is not"),
            (service("readinessProbe", json!({"tcpSocket": {"port": 1, "host": "h"}})), "tcpSocket.host' is not"),
        ] {
            let message = write(body).unwrap_err();
            assert!(message.contains(named), "{message}");
        }
    }
}
