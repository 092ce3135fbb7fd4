//! The fields that go beyond UHP: a harness's setup, check and services.
//!
//! A write that leaves one out keeps it, since a client of plain UHP does not know of it. `null` removes it.
//! A client cannot name a Secret or a ConfigMap, but can send back an entry that does.

use serde_json::{Value, json};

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

pub fn show(spec: &HarnessSpec, view: &mut Value) {
    if let Some(setup) = &spec.setup {
        view[SETUP] = json!(setup);
    }
    if let Some(check) = &spec.check {
        view[CHECK] = json!(check);
    }
    if !services_of(spec).is_empty() {
        view[SERVICES] = services_of(spec).iter().map(shown).collect();
    }
}

pub fn read(fields: &mut Strict, old: Option<&HarnessSpec>, draft: &mut HarnessSpec) -> Result<(), ApiError> {
    let (old_setup, old_check) = (old.and_then(|old| old.setup.clone()), old.and_then(|old| old.check.clone()));
    let old_services = old.map(services_of).unwrap_or_default();
    let [has_setup, has_check, has_services] = [SETUP, CHECK, SERVICES].map(|name| fields.has(name));

    let sent = fields.object(SETUP)?.map(setup).transpose()?;
    draft.setup = if has_setup { sent } else { old_setup };
    let sent = fields.object(CHECK)?.map(|fields| check(fields, old_check.as_ref())).transpose()?;
    draft.check = if has_check { sent } else { old_check };
    let sent = fields.objects(SERVICES, MAX_SERVICES)?.into_iter().map(|fields| service(fields, old_services));
    let sent = sent.collect::<Result<_, _>>()?;
    set_services(draft, if has_services { sent } else { old_services.to_vec() });
    Ok(())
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
        let (path, content) = (file.text("path", usize::MAX)?, file.take::<String>("content", "a string")?);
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

/// It has the resource's own form, and the API server checks its values.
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

    fn old() -> HarnessSpec {
        let secret = json!({"name": "A", "valueFrom": {"secretKeyRef": {"name": "s", "key": "k"}}});
        let service =
            json!({"name": "db", "image": "i", "env": [secret, {"name": "DB_PASSWORD", "value": "hunter22"}]});
        let check = json!({"command": "c", "files": [{"configMap": "tests"}]});
        let spec = json!({"base": "b", "setup": {"command": "s"}, "check": check, "pod": {"services": [service]}});
        serde_json::from_value(spec).unwrap()
    }

    fn write(body: Value) -> Result<Value, String> {
        let mut draft = HarnessSpec { base: "b".into(), ..HarnessSpec::default() };
        let mut fields = Strict::new(body.as_object().unwrap().clone());
        read(&mut fields, Some(&old()), &mut draft).map(|()| json!(draft)).map_err(|error| error.error.message)
    }

    #[test]
    fn what_is_left_out_or_sent_back_stays_and_null_removes() {
        let mut view = json!({});
        show(&old(), &mut view);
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
