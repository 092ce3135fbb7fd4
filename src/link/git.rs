//! What operator and runner say about a session's repository, and the part of a push that names its refs.

use serde::{Deserialize, Serialize};

use super::Check;
use crate::text::{clip, matches};

/// Names the repository of a request to the broker, for those that only a pattern allows.
pub const REPOSITORY_HEADER: &str = "uhp-repository";
/// Where in the Pod Git LFS is to send the transfers of a batch.
pub const LFS_URL_HEADER: &str = "uhp-lfs-url";
/// What the LFS server said about one transfer, sealed by the broker.
pub const LFS_ACTION_HEADER: &str = "uhp-lfs-action";
pub const LFS_BATCH_ROUTE: &str = "info/lfs/objects/batch";
pub const LFS_TRANSFER_ROUTE: &str = "info/lfs/transfer";
pub const PUSH_RESULT_TYPE: &str = "application/x-git-receive-pack-result";

/// Enough for thousands of refs.
const MAX_COMMAND_BYTES: usize = 1024 * 1024;

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct GitOrder {
    /// The workspace's repository, then those that may only be read. The broker knows each by its position.
    pub urls: Vec<String>,
    pub start: Option<String>,
    pub depth: Option<u32>,
    /// The branch that the agent works on.
    pub branch: String,
    /// Set if the changes are to be committed and pushed.
    pub commit_message: Option<String>,
    /// The patterns of more repositories that may be read.
    #[serde(default)]
    pub patterns: Vec<String>,
    #[serde(default)]
    pub branch_prefix: String,
    /// The branch that its pull request is for, if one is named.
    #[serde(default)]
    pub base: Option<String>,
    /// The id of the session, which may rewrite only its own commits.
    #[serde(default)]
    pub session: String,
    #[serde(default)]
    pub author: Option<Author>,
    #[serde(default)]
    pub hooks: bool,
    #[serde(default)]
    pub submodules: bool,
    /// Only the runner pushes, once the check has passed.
    #[serde(default)]
    pub require_check: bool,
}

impl GitOrder {
    /// The URLs and patterns whose requests go to the relay, which knows each by its position.
    pub fn routes(&self) -> impl Iterator<Item = &String> {
        self.urls.iter().chain(&self.patterns)
    }
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Author {
    pub name: String,
    pub email: String,
}

/// The body of the broker's `POST /uhp/v1/pushed`.
#[derive(Default, Deserialize, Serialize)]
pub struct Pushed {
    pub commit: String,
    /// The agent's last message, for the pull request's body.
    #[serde(default)]
    pub summary: String,
    #[serde(default)]
    pub check: Option<Check>,
}

impl Pushed {
    pub const MAX_SUMMARY_BYTES: usize = 32 * 1024;
}

/// Where a task's changes went.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct Publication {
    pub branch: String,
    pub commit: String,
    pub pull_request_url: Option<String>,
}

/// The commands at the start of a `git-receive-pack` request.
#[derive(Debug, Default, PartialEq)]
pub struct PushCommands {
    pub refs: Vec<String>,
    /// What becomes of each.
    pub updates: Vec<RefUpdate>,
    /// Their bytes, after which the pack begins.
    pub length: usize,
    capabilities: Vec<String>,
}

#[derive(Debug, PartialEq)]
pub struct RefUpdate {
    pub name: String,
    /// `None` for a ref that the push creates.
    pub old: Option<String>,
    /// `None` for one that it deletes.
    pub new: Option<String>,
}

impl RefUpdate {
    pub fn branch(&self) -> &str {
        self.name.strip_prefix("refs/heads/").unwrap_or(&self.name)
    }
}

impl PushCommands {
    /// `None` until the last of them has arrived. What is not plainly a command is refused, since
    /// the server might read it otherwise.
    pub fn parse(mut body: &[u8]) -> Result<Option<Self>, &'static str> {
        const MALFORMED: &str = "the push is malformed, or signed";
        let mut commands = Self::default();
        let whole = body.len();
        while let Some((head, rest)) = body.split_first_chunk::<4>() {
            let digits = str::from_utf8(head).ok().filter(|_| head.iter().all(u8::is_ascii_hexdigit));
            let length = digits.and_then(|digits| usize::from_str_radix(digits, 16).ok()).ok_or(MALFORMED)?;
            if length == 0 {
                return Ok(Some(Self { length: whole - rest.len(), ..commands }));
            }
            let Some((line, rest)) = rest.split_at_checked(length.checked_sub(4).ok_or(MALFORMED)?) else { break };
            let line = str::from_utf8(line).map_err(|_| MALFORMED)?;
            let line = line.strip_suffix('\n').unwrap_or(line);
            let (command, capabilities) = line.split_once('\0').unwrap_or((line, ""));
            commands.capabilities.extend(capabilities.split_whitespace().map(str::to_owned));
            match command.split(' ').collect::<Vec<_>>()[..] {
                ["shallow", id] if is_object_id(id) => {}
                [old, new, name] if is_object_id(old) && is_object_id(new) => {
                    let [old, new] = [old, new].map(|id| id.contains(|digit| digit != '0').then(|| id.to_owned()));
                    commands.refs.push(name.to_owned());
                    commands.updates.push(RefUpdate { name: name.to_owned(), old, new });
                }
                _ => return Err(MALFORMED),
            }
            body = rest;
        }
        if whole > MAX_COMMAND_BYTES { Err("the push names too many refs") } else { Ok(None) }
    }

    /// Why the push may not go ahead, if so.
    pub fn refusal(&self, branch_prefix: &str) -> Option<String> {
        let is_allowed = |name: &String| {
            name.strip_prefix("refs/heads/")
                .is_some_and(|branch| branch.starts_with(branch_prefix) && is_ref_name(branch))
        };
        if !self.refs.iter().all(is_allowed) {
            return Some(format!("only branches that start with {branch_prefix} may be pushed"));
        }
        // GitLab opens and merges requests on their word.
        self.has("push-options").then(|| "push options are not allowed".to_owned())
    }

    /// The answer of a server that refuses every ref.
    pub fn report(&self, why: &str) -> String {
        let line = |text: &str| format!("{:04x}{text}", text.len() + 4);
        // Without side-band-64k, a line has at most 1,000 bytes.
        let why = clip(&why.replace(char::is_control, " "), 700);
        let refused = self.refs.iter().map(|name| line(&format!("ng {} {why}\n", clip(name, 266))));
        let lines = [line("unpack ok\n")].into_iter().chain(refused).chain(["0000".to_owned()]);
        if self.has("side-band-64k") || self.has("side-band") {
            lines.map(|inner| line(&format!("\x01{inner}"))).chain(["0000".to_owned()]).collect()
        } else {
            lines.collect()
        }
    }

    fn has(&self, capability: &str) -> bool {
        self.capabilities.iter().any(|asked| asked.split('=').next() == Some(capability))
    }
}

/// What the spellings of a repository's URL have in common.
pub fn repository_stem(url: &str) -> &str {
    url.trim_end_matches('/').trim_end_matches(".git")
}

/// What every URL starts with that is a spelling of this one, or that matches this pattern.
pub fn route_stem(url: &str) -> &str {
    url.split_once('*').map_or(repository_stem(url), |(start, _)| start)
}

/// Whether the URL fits the pattern, in whose path `*` stands for any part of one name. A path that
/// a server might read as another, such as one with `..` or `%2F`, fits none.
pub fn matches_repository(pattern: &str, url: &str) -> bool {
    let is_name = |name: &str| {
        name.contains(|letter| letter != '.')
            && name.chars().all(|letter| letter.is_ascii_alphanumeric() || "._-~+".contains(letter))
    };
    let [pattern, url] = [pattern, url].map(|text| repository_stem(text).split('/').collect::<Vec<_>>());
    // The scheme, the nothing between two slashes, and the host.
    let (Some((site, pattern)), Some((asked_site, path))) = (pattern.split_at_checked(3), url.split_at_checked(3))
    else {
        return false;
    };
    site == asked_site
        && pattern.len() == path.len()
        && pattern.iter().zip(path).all(|(pattern, name)| is_name(name) && matches(pattern, name))
}

/// The HTTPS form of a URL such as `git@host:path` or `ssh://git@host:22/path`.
pub fn https_form(url: &str) -> Option<String> {
    let (authority, path) = match url.split_once("://") {
        Some(("ssh" | "git" | "git+ssh" | "ssh+git", rest)) => rest.split_once('/')?,
        Some(_) => return None,
        None => url.split_once('@')?.1.split_once(':')?,
    };
    let host = authority.rsplit('@').next()?.split(':').next()?;
    (!host.is_empty() && !host.contains('/')).then(|| format!("https://{host}/{}", path.trim_start_matches('/')))
}

pub fn is_object_id(text: &str) -> bool {
    matches!(text.len(), 40 | 64) && text.bytes().all(|digit| digit.is_ascii_hexdigit())
}

/// A part of what git allows, in which nothing is an option, a refspec or a way up.
pub fn is_ref_name(name: &str) -> bool {
    let is_part =
        |part: &str| !part.is_empty() && !part.starts_with('.') && !part.ends_with('.') && !part.ends_with(".lock");
    name.len() <= 255
        && !name.starts_with(['-', '+'])
        && !name.contains("..")
        && name.split('/').all(is_part)
        && name.chars().all(|letter| letter.is_alphanumeric() || "._-/+#".contains(letter))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn push(lines: &[&str]) -> Vec<u8> {
        let id = "a".repeat(40);
        let lines =
            lines.iter().map(|line| line.replace("ID", &id)).map(|line| format!("{:04x}{line}", line.len() + 4));
        (lines.collect::<String>() + "0000PACK").into_bytes()
    }

    #[test]
    fn every_ref_must_be_a_branch_under_the_prefix() {
        let refusal = |lines: &[&str]| match PushCommands::parse(&push(lines)) {
            Ok(commands) => commands.unwrap().refusal("uhp/"),
            Err(why) => Some(why.to_owned()),
        };
        let good = "ID ID refs/heads/uhp/a\0 report-status side-band-64k";
        assert_eq!(refusal(&["shallow ID\n", good, "ID ID refs/heads/uhp/b\n"]), None);
        for bad in [
            "ID ID refs/heads/main",
            "ID ID refs/tags/uhp/a",
            "ID ID refs/heads/uhp/../main",
            "ID ID refs/heads/uhp/a\nID ID refs/heads/main",
            "ID ID refs/heads/uhp/a\0 push-options",
            "push-cert\0",
        ] {
            assert!(refusal(&[good, bad]).is_some(), "{bad}");
        }
    }

    #[test]
    fn a_pattern_fits_plain_names_at_its_own_host() {
        let fits = |url: &str| matches_repository("https://a.example/acme/*", &format!("https://{url}"));
        assert!(["a.example/acme/shop", "a.example/acme/shop.git/", "a.example/acme/.github"].into_iter().all(fits));
        for other in [
            "a.example/acme",
            "a.example/acme/",
            "a.example/acme/..",
            "a.example/acme/...git",
            "a.example/acme/../other/shop",
            "a.example/acme/..%2Fother%2Fshop",
            "a.example/acme/..\\other",
            "a.example/acme/shop?x",
            "a.example/acme/team/shop",
            "a.example/acme2/shop",
            "a.example:8443/acme/shop",
            "a.example@b.example/acme/shop",
        ] {
            assert!(!fits(other), "{other}");
        }
        assert!(!matches_repository("https://a.example/acme/*", "http://a.example/acme/shop"));
        assert!(!matches_repository("https://*/acme/*", "https://a.example/acme/shop"));
        assert!(matches_repository("https://a.example/*/shop-*.git", "https://a.example/acme/shop-api"));
    }

    #[test]
    fn an_ssh_url_has_an_https_form() {
        for url in
            ["git@a.example:acme/shop.git", "ssh://git@a.example:22/acme/shop.git", "git://a.example/acme/shop.git"]
        {
            assert_eq!(https_form(url).as_deref(), Some("https://a.example/acme/shop.git"));
        }
        assert_eq!(https_form("https://user:password@a.example/shop"), None);
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn a_url_that_fits_a_pattern_stays_under_it(path in r"([a-z./\\?#@;]|%2[eEfF]|\.git){0,8}") {
            let url = format!("https://a.example/acme/{path}");
            if matches_repository("https://a.example/acme/*", &url) {
                let asked = url::Url::parse(&format!("{}/info/refs", repository_stem(&url))).unwrap();
                prop_assert!(asked.path().starts_with("/acme/") && asked.path().split('/').count() == 5, "{asked}");
            }
        }

        #[test]
        fn a_part_of_the_commands_is_never_taken_for_all(cut in 0usize..208) {
            let body = push(&["ID ID refs/heads/uhp/a", "ID ID refs/heads/main"]);
            prop_assert_eq!(PushCommands::parse(&body[..cut]), Ok(None));
        }
    }
}
