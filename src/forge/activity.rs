//! What a forge's webhook is about, in the same terms for each forge.

use serde_json::Value;

use crate::crd::Forge;

#[derive(Debug, PartialEq)]
pub struct Activity {
    /// The repository's path on its forge, such as `acme/shop`.
    pub project: String,
    pub sender: Sender,
    pub issue: Option<Issue>,
    /// What the sender wrote, if the event is a new comment or review.
    pub remark: Option<Remark>,
    /// Some label has changed. Gitea does not say which.
    pub is_unnamed_label_change: bool,
}

#[derive(Debug, PartialEq)]
pub struct Sender {
    pub login: String,
    pub id: i64,
    /// A GitHub App.
    pub is_bot: bool,
}

/// An issue or a pull request.
#[derive(Debug, PartialEq)]
pub struct Issue {
    /// The same in every event about it, and in [`pull_request_key`].
    pub key: String,
    pub number: i64,
    pub is_pull_request: bool,
    pub is_closed: bool,
}

#[derive(Debug, PartialEq)]
pub enum Remark {
    Comment(String),
    /// Its comments on lines are not in the event. Gitea does not give its id.
    Review {
        id: Option<i64>,
        text: String,
    },
}

impl Activity {
    /// `None` if the event names no repository or no sender.
    pub fn of(forge: Forge, event_type: &str, event: &Value) -> Option<Self> {
        if forge == Forge::GitLab { Self::on_gitlab(event) } else { Self::on_github_or_gitea(event_type, event) }
    }

    fn on_github_or_gitea(event_type: &str, event: &Value) -> Option<Self> {
        let sender = &event["sender"];
        let (issue, is_pull_request) = match (&event["issue"], &event["pull_request"]) {
            (issue @ Value::Object(_), _) => (issue, !issue["pull_request"].is_null()),
            (_, pull_request) => (pull_request, true),
        };
        let review = &event["review"];
        let remark = match (event_type, event["action"].as_str()) {
            ("issue_comment", Some("created")) => Some(Remark::Comment(text(&event["comment"]["body"]))),
            ("pull_request_review", Some("submitted")) => {
                Some(Remark::Review { id: review["id"].as_i64(), text: text(&review["body"]) })
            }
            ("pull_request_comment" | "pull_request_approved" | "pull_request_rejected", Some("reviewed")) => {
                Some(Remark::Review { id: None, text: text(&review["content"]) })
            }
            _ => None,
        };
        Some(Self {
            project: event["repository"]["full_name"].as_str()?.to_owned(),
            sender: Sender {
                login: sender["login"].as_str()?.to_owned(),
                id: sender["id"].as_i64()?,
                is_bot: sender["type"] == "Bot",
            },
            issue: Issue::new(&event["repository"]["html_url"], issue, is_pull_request),
            remark,
            is_unnamed_label_change: event["action"] == "label_updated",
        })
    }

    fn on_gitlab(event: &Value) -> Option<Self> {
        let attributes = &event["object_attributes"];
        let kind = event["object_kind"].as_str()?;
        let (issue, is_pull_request) = match kind {
            "issue" => (attributes, false),
            "merge_request" => (attributes, true),
            _ if event["issue"].is_object() => (&event["issue"], false),
            _ => (&event["merge_request"], true),
        };
        let is_remark = kind == "note" && attributes["system"] != true && attributes["action"] != "update";
        let remark = is_remark.then(|| {
            let position = &attributes["position"];
            let line = position["new_line"].as_i64().or(position["old_line"].as_i64());
            let note = text(&attributes["note"]);
            Remark::Comment(position["new_path"].as_str().map_or(note.clone(), |path| on_line(path, line, &note)))
        });
        // A push names its sender in fields of its own.
        let login = event["user"]["username"].as_str().or(event["user_username"].as_str())?;
        let id = event["user"]["id"].as_i64().or(event["user_id"].as_i64())?;
        Some(Self {
            project: event["project"]["path_with_namespace"].as_str()?.to_owned(),
            sender: Sender { login: login.to_owned(), id, is_bot: false },
            issue: Issue::new(&event["project"]["web_url"], issue, is_pull_request),
            remark,
            is_unnamed_label_change: false,
        })
    }
}

impl Issue {
    fn new(repository_link: &Value, issue: &Value, is_pull_request: bool) -> Option<Self> {
        let number = issue["number"].as_i64().or(issue["iid"].as_i64())?;
        let is_closed = matches!(issue["state"].as_str(), Some("closed" | "merged"));
        Some(Self { key: key(repository_link.as_str()?, number, is_pull_request), number, is_pull_request, is_closed })
    }
}

/// The key of the pull request that a link leads to.
pub fn pull_request_key(link: &str) -> Option<String> {
    let (start, number) = link.rsplit_once('/')?;
    let repository = ["/pull", "/pulls", "/-/merge_requests"].iter().find_map(|end| start.strip_suffix(end))?;
    Some(key(repository, number.parse().ok()?, true))
}

/// GitLab numbers issues and merge requests apart.
fn key(repository_link: &str, number: i64, is_pull_request: bool) -> String {
    format!("{}{}{number}", repository_link.to_lowercase(), if is_pull_request { '!' } else { '#' })
}

/// A comment on a line, as the agent reads it.
pub(super) fn on_line(path: &str, line: Option<i64>, comment: &str) -> String {
    let line = line.map(|line| format!(", line {line}")).unwrap_or_default();
    format!("On {path}{line}:\n{comment}")
}

pub(super) fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().trim().to_owned()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn on_github(event_type: &str, mut event: Value) -> Activity {
        event["repository"] = json!({"full_name": "acme/Shop", "html_url": "https://a.example/acme/Shop"});
        event["sender"] = json!({"login": "ada", "id": 1});
        Activity::of(Forge::GitHub, event_type, &event).unwrap()
    }

    fn on_gitlab(mut event: Value) -> Activity {
        event["project"] = json!({"path_with_namespace": "acme/shop", "web_url": "https://a.example/acme/shop"});
        event["user"] = json!({"username": "ada", "id": 1});
        Activity::of(Forge::GitLab, "", &event).unwrap()
    }

    #[test]
    fn every_event_on_a_pull_request_has_the_key_of_its_link() {
        let note = json!({"object_kind": "note", "merge_request": {"iid": 7}});
        for (activity, link) in [
            (on_github("issue_comment", json!({"issue": {"number": 7, "pull_request": {}}})), "Shop/pull/7"),
            (on_github("pull_request_comment", json!({"pull_request": {"number": 7}})), "Shop/pulls/7"),
            (on_gitlab(note), "shop/-/merge_requests/7"),
        ] {
            assert_eq!(Some(activity.issue.unwrap().key), pull_request_key(&format!("https://a.example/acme/{link}")));
        }
        let issue = on_gitlab(json!({"object_kind": "issue", "object_attributes": {"iid": 7}})).issue.unwrap();
        assert_eq!(issue.key, "https://a.example/acme/shop#7");
    }

    #[test]
    fn only_what_a_person_has_just_written_is_a_remark() {
        let comment = |action| on_github("issue_comment", json!({"action": action, "comment": {"body": "a"}})).remark;
        assert_eq!([comment("created"), comment("edited")], [Some(Remark::Comment("a".into())), None]);
        let note = |attributes| on_gitlab(json!({"object_kind": "note", "object_attributes": attributes})).remark;
        assert_eq!(note(json!({"note": "a", "system": true})), None);
        let on_a_line = note(json!({"note": "a", "position": {"new_path": "b.py", "new_line": 3}}));
        assert_eq!(on_a_line, Some(Remark::Comment("On b.py, line 3:\na".into())));
    }
}
