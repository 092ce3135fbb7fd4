//! What a trigger asks of a forge: who may start work, what a review says, and its own comment.

use jiff::Timestamp;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::{Method, StatusCode};
use serde_json::{Value, json};

use super::activity::{on_line, text};
use super::{ForgeError, Repository, Sender, without_quick_actions};
use crate::crd::Forge;
use crate::store::Thread;

/// GitLab's level of the role Developer.
const GITLAB_WRITE_ACCESS: i64 = 30;
/// The most pages of one list that are read.
const MAX_PAGES: u32 = 20;

impl Repository<'_> {
    /// Whether the sender is the account that the credential belongs to. An App is taken for any App.
    pub async fn is_own_account(&self, sender: &Sender) -> Result<bool, ForgeError> {
        if self.is_app {
            return Ok(sender.is_bot);
        }
        let account = self.api.call(Method::GET, "user", &[], None).await;
        Ok(account.map_err(|error| error.with_advice("The token must be able to read its own user"))?["id"]
            == sender.id)
    }

    pub async fn may_write(&self, sender: &Sender) -> Result<bool, ForgeError> {
        let login = utf8_percent_encode(&sender.login, NON_ALPHANUMERIC);
        let path = match self.api.forge {
            Forge::GitLab => format!("{}/members/all/{}", self.home, sender.id),
            _ => format!("{}/collaborators/{login}/permission", self.home),
        };
        match self.api.call(Method::GET, &path, &[], None).await {
            Ok(access) => Ok(access["access_level"].as_i64() >= Some(GITLAB_WRITE_ACCESS)
                || matches!(access["permission"].as_str(), Some("owner" | "admin" | "write"))),
            Err(error) if error.is_not_found() => Ok(false),
            Err(error) if error.status == Some(StatusCode::FORBIDDEN) && self.api.forge == Forge::Gitea => Err(error
                .with_advice(
                    "Gitea tells only a repository's admins who may write. Make the bot one, or set allowedUsers",
                )),
            Err(error) => Err(error),
        }
    }

    /// The ids of the reviews that a person has submitted on a pull request since a time in Unix milliseconds.
    pub async fn reviews_by(&self, sender: &Sender, number: i64, since: i64) -> Result<Vec<i64>, ForgeError> {
        let is_wanted = |review: &&Value| {
            // Gitea's `submitted_at` is when the review was begun.
            let submitted = review["updated_at"].as_str().and_then(|time| time.parse::<Timestamp>().ok());
            review["user"]["id"] == sender.id
                && review["state"] != "PENDING"
                && submitted.is_some_and(|time| time.as_millisecond() >= since)
        };
        let reviews = self.list_all(&format!("{}/pulls/{number}/reviews", self.home)).await?;
        Ok(reviews.iter().filter(is_wanted).filter_map(|review| review["id"].as_i64()).collect())
    }

    /// A review's comments on lines, as the agent reads them.
    pub async fn review_comments(&self, number: i64, review_id: i64) -> Result<Vec<String>, ForgeError> {
        let describe = |comment: &Value| {
            // GitHub's `position` counts the lines of a diff, and Gitea's those of the file, with 0 for none.
            let fields = match self.api.forge {
                Forge::GitHub => ["line", "original_line"],
                _ => ["position", "original_position"],
            };
            let line = fields.iter().filter_map(|field| comment[field].as_i64()).find(|line| *line > 0);
            on_line(&text(&comment["path"]), line, &text(&comment["body"]))
        };
        match self.list_all(&format!("{}/pulls/{number}/reviews/{review_id}/comments", self.home)).await {
            Err(error) if error.is_not_found() => Ok(Vec::new()),
            comments => Ok(comments?.iter().map(describe).collect()),
        }
    }

    /// Has the thread's one comment say `text`, and returns its id. `mark` is hidden in it, so that it is found again
    /// if its id was lost.
    pub async fn put_comment(&self, thread: &Thread, mark: &str, text: &str) -> Result<i64, ForgeError> {
        let Thread { number, .. } = thread;
        let home = &self.home;
        let mark = format!("<!-- {mark} -->");
        let (all, each, edit, text) = match self.api.forge {
            Forge::GitLab => {
                let kind = if thread.is_pull_request { "merge_requests" } else { "issues" };
                let notes = format!("{home}/{kind}/{number}/notes");
                (notes.clone(), notes, Method::PUT, without_quick_actions(text))
            }
            _ => (
                format!("{home}/issues/{number}/comments"),
                format!("{home}/issues/comments"),
                Method::PATCH,
                text.into(),
            ),
        };
        let body = Some(json!({"body": format!("{mark}\n{text}")}));
        let known = match thread.comment_id {
            Some(id) => Some(id),
            None => self.find_comment(&all, &mark).await?,
        };
        if let Some(id) = known {
            match self.api.call(edit, &format!("{each}/{id}"), &[], body.clone()).await {
                // Someone has deleted it.
                Err(error) if error.is_not_found() => {}
                edited => return edited.map(|_| id),
            }
        }
        let made = self.api.call(Method::POST, &all, &[], body).await?;
        made["id"].as_i64().ok_or_else(|| "the new comment has no id".into())
    }

    async fn find_comment(&self, path: &str, mark: &str) -> Result<Option<i64>, ForgeError> {
        for comment in self.list_all(path).await?.iter().filter(|comment| text(&comment["body"]).starts_with(mark)) {
            // Anyone can copy the mark.
            let author = if self.api.forge == Forge::GitLab { &comment["author"] } else { &comment["user"] };
            let id = author["id"].as_i64().unwrap_or_default();
            if self.is_own_account(&Sender { login: String::new(), id, is_bot: author["type"] == "Bot" }).await? {
                return Ok(comment["id"].as_i64());
            }
        }
        Ok(None)
    }

    async fn list_all(&self, path: &str) -> Result<Vec<Value>, ForgeError> {
        let mut all: Vec<Value> = Vec::new();
        for page in 1..=MAX_PAGES {
            let query = [("page", &*page.to_string()), ("per_page", "50"), ("limit", "50")];
            let listed = self.api.list(path, &query).await?;
            // Some of Gitea's lists have no pages, and give everything each time.
            if listed.first().is_none_or(|first| all.first().is_some_and(|earliest| earliest["id"] == first["id"])) {
                break;
            }
            all.extend(listed);
        }
        Ok(all)
    }
}
