//! Reads the operations out of an OpenAPI 2 or 3 document.

use anyhow::Context;
use reqwest::Method;
use serde_json::{Value, json};
use url::Url;

use crate::text::clip;

const METHODS: [&str; 7] = ["get", "put", "post", "delete", "patch", "head", "options"];
/// References may form cycles, and fan out.
const MAX_REFERENCES: u32 = 60;
const MAX_DETAIL_BYTES: usize = 12_000;

pub struct Document {
    /// Without a final slash.
    pub base_path: String,
    pub operations: Vec<Operation>,
}

#[derive(Clone)]
pub struct Operation {
    pub name: String,
    pub method: Method,
    pub path: String,
    pub summary: String,
    pub detail: String,
    pub takes_form: bool,
}

pub fn parse(bytes: &[u8]) -> anyhow::Result<Document> {
    let root: Value = match serde_json::from_slice(bytes) {
        Ok(root) => root,
        Err(_) => {
            serde_saphyr::from_str(&String::from_utf8_lossy(bytes)).context("the document is neither JSON nor YAML")?
        }
    };
    let mut operations = Vec::new();
    for (path, item) in root["paths"].as_object().context("the document has no paths")? {
        for method in METHODS.into_iter().filter(|method| item[*method].is_object()) {
            operations.push(operation(&root, path, item, method)?);
        }
    }
    let mut server = root["basePath"].as_str().or(root["servers"][0]["url"].as_str()).unwrap_or_default().to_owned();
    for (name, variable) in root["servers"][0]["variables"].as_object().into_iter().flatten() {
        server = server.replace(&format!("{{{name}}}"), variable["default"].as_str().unwrap_or_default());
    }
    let base = Url::parse("http://origin")?.join(&server).context("the document's server is not a URL")?;
    Ok(Document { base_path: base.path().trim_end_matches('/').to_owned(), operations })
}

fn operation(root: &Value, path: &str, item: &Value, method: &str) -> anyhow::Result<Operation> {
    let own = &item[method];
    let parameters: Vec<_> =
        [&item["parameters"], &own["parameters"]].into_iter().filter_map(Value::as_array).flatten().collect();
    let mut inputs = json!({"parameters": parameters, "body": own["requestBody"]});
    inline(&mut inputs, root, &mut { MAX_REFERENCES });
    let content = &inputs["body"]["content"];
    let takes_form = (content["application/x-www-form-urlencoded"].is_object()
        && content["application/json"].is_null())
        || inputs["parameters"].as_array().into_iter().flatten().any(|parameter| parameter["in"] == "formData");
    let words = path.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty());
    let name = own["operationId"]
        .as_str()
        .map_or_else(|| [method].into_iter().chain(words).collect::<Vec<_>>().join("_"), str::to_owned);
    let method = method.to_uppercase();
    let text = |field: &str| own[field].as_str().unwrap_or_default();
    let summary = format!("{method} {path} {} {}", text("summary"), text("description")).trim().to_owned();
    let detail = clip(&format!("{summary}\n{inputs}"), MAX_DETAIL_BYTES);
    Ok(Operation {
        name,
        method: method.parse()?,
        path: format!("/{}", path.trim_start_matches('/')),
        summary,
        detail,
        takes_form,
    })
}

fn inline(value: &mut Value, root: &Value, left: &mut u32) {
    if let Some(target) =
        value["$ref"].as_str().filter(|_| *left > 0).and_then(|name| root.pointer(name.strip_prefix('#')?))
    {
        *left -= 1;
        *value = target.clone();
    }
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| inline(item, root, left)),
        Value::Object(fields) => fields.values_mut().for_each(|field| inline(field, root, left)),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn version_2_is_read_from_yaml_with_a_cycle_in_it() {
        let document = parse(
            b"swagger: '2.0'\nbasePath: /v2/\ndefinitions: {Pet: {properties: {mate: {$ref: '#/definitions/Pet'}}}}\npaths:\n  /pets/{id}:\n    parameters: [{name: id, in: path}]\n    put: {parameters: [{in: body, schema: {$ref: '#/definitions/Pet'}}]}\n",
        )
        .unwrap();
        let [only] = &document.operations[..] else { panic!("there is one operation") };
        assert_eq!((&*document.base_path, &*only.name, &only.method), ("/v2", "put_pets_id", &Method::PUT));
        assert!(only.detail.contains(r#""name":"id""#) && only.detail.contains("mate"));
    }
}
