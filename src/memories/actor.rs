//! Who acts on memories: a caller of the API, or a harness's agent.

use crate::config::Role;
use crate::store::{self, Author, Ledger, Turn, UserScope};
use crate::uhp::id;

/// The group of all who belong to the tenant. Agents are in it, and user tokens are not.
const EVERYONE: &str = "group:member";

#[derive(Clone, Debug)]
pub struct Actor {
    pub(super) tenant: String,
    /// Its own first, and then its groups'.
    pub(super) principals: Vec<String>,
    pub(super) is_agent: bool,
    /// The end user that it is, or that its turn is for.
    pub(super) user: Option<String>,
    pub(super) session_id: Option<String>,
    /// The built-in engine's shelf, which its agent reads and writes without a grant.
    pub(super) shelf_id: Option<String>,
}

impl Actor {
    fn new(tenant: &str, name: &str, groups: &[&str], user: Option<String>) -> Self {
        let principals = [Self::principal_of(name)].into_iter().chain(groups.iter().map(|group| (*group).to_owned()));
        Self {
            tenant: tenant.to_owned(),
            principals: principals.collect(),
            is_agent: false,
            user,
            session_id: None,
            shelf_id: None,
        }
    }

    /// A caller that reaches the whole tenant. It is in the group of its role, and of each lesser one.
    pub fn caller(tenant: &str, name: &str, role: Role) -> Self {
        let groups = [EVERYONE, "group:viewer", "group:runner", "group:admin"];
        let count = match role {
            Role::Member => 1,
            Role::Viewer => 2,
            Role::Runner => 3,
            Role::Admin => 4,
        };
        Self::new(tenant, name, &groups[..count], None)
    }

    /// A member or a user token.
    pub fn confined(tenant: &str, name: &str, scope: &UserScope) -> Self {
        let groups: &[&str] = if scope.harness.is_none() { &[EVERYONE] } else { &[] };
        Self::new(tenant, name, groups, Some(scope.user.clone()))
    }

    pub fn agent(tenant: &str, harness: &str, user: Option<String>) -> Self {
        Self { is_agent: true, ..Self::new(tenant, &id::harness(tenant, harness), &[EVERYONE], user) }
    }

    pub(super) fn of_turn(turn: &Turn) -> Self {
        let agent = Self::agent(&turn.tenant, &turn.plan.harness, turn.plan.user.clone());
        Self { session_id: Some(turn.session_id.clone()), ..agent }
    }

    /// The same, unless the turn's session has been deleted. Erasing a user takes their name off the turn first, and
    /// what the turn writes meanwhile must still be found as theirs.
    pub(super) async fn of_live_session(ledger: &Ledger, turn: &Turn) -> store::Result<Option<Self>> {
        let session = ledger.session(&turn.tenant, &turn.session_id).await?;
        Ok(session.map(|session| Self { user: turn.plan.user.clone().or(session.user), ..Self::of_turn(turn) }))
    }

    /// How a grant names the caller that the audit log calls `name`.
    pub fn principal_of(name: &str) -> String {
        format!("member:{name}")
    }

    pub fn principal(&self) -> &str {
        &self.principals[0]
    }

    /// Of an agent, the one user whose memories it reaches. Without one, that is a name which no user has.
    pub(super) fn only_user(&self) -> Option<&str> {
        self.is_agent.then(|| self.user.as_deref().unwrap_or_default())
    }

    pub(super) fn is_confined(&self) -> bool {
        !self.is_agent && self.user.is_some()
    }

    pub(super) fn author(&self) -> Author {
        Author {
            kind: "member".into(),
            id: self.principal().strip_prefix("member:").unwrap_or_default().to_owned(),
            member_type: Some(if self.is_agent { "agent" } else { "human" }.into()),
            on_behalf_of: None,
        }
    }
}

/// Whether a grant to the principal reaches any agent.
pub(super) fn has_agents(principal: &str) -> bool {
    principal == EVERYONE || principal.starts_with("member:chrn_")
}
