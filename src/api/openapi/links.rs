//! Which operations take their path parameters from another's answer.

use serde_json::{Map, Value, json};

/// Operations, and for each of their parameters where in the answer its value is.
type Group = (&'static [&'static str], &'static [(&'static str, &'static str)]);

const BY_ID: &[(&str, &str)] = &[("id", "/id")];

fn groups(operation_id: &str) -> &'static [Group] {
    match operation_id {
        "createHarness" => &[(
            &["getHarness", "replaceHarness", "deleteHarness", "followHarness", "exportHarness", "listHarnessModels"],
            BY_ID,
        )],
        "createResponse" | "handOffResponse" => &[
            (&["getResponse", "listInputItems", "cancelResponse", "handOffResponse", "deleteResponse"], BY_ID),
            (
                &[
                    "getSession",
                    "listTurns",
                    "cancelSession",
                    "listArtifacts",
                    "downloadArchive",
                    "shareSession",
                    "deleteSession",
                    "deleteTrace",
                ],
                &[("id", "/metadata/session_id")],
            ),
        ],
        "listArtifacts" => &[(&["downloadArtifact"], &[("id", "/files/0/container_id"), ("file_id", "/files/0/id")])],
        "shareSession" => &[(&["openShare"], BY_ID), (&["getShare", "revokeShare"], &[("id", "/session_id")])],
        "createBatch" => &[(&["getBatch", "listBatchItems", "deleteBatch"], &[("name", "/name")])],
        "createUpload" => &[(&["getUpload", "downloadUpload", "deleteUpload"], BY_ID)],
        _ => &[],
    }
}

/// The `links` of an operation's successful answer.
pub fn from(operation_id: &str) -> Option<Value> {
    let mut links = Map::new();
    for (targets, parameters) in groups(operation_id) {
        let parameters: Value =
            parameters.iter().map(|(name, pointer)| (*name, format!("$response.body#{pointer}"))).collect();
        for target in *targets {
            links.insert((*target).to_owned(), json!({"operationId": target, "parameters": parameters}));
        }
    }
    (!links.is_empty()).then_some(links.into())
}
