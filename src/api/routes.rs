//! Every route of the API, with who may call it.

use std::sync::Arc;

use axum::{Router, middleware};
use utoipa_axum::router::{OpenApiRouter, UtoipaMethodRouter, UtoipaMethodRouterExt};
use utoipa_axum::routes;

use super::{
    Server, auth, bases, files, harnesses, keys, lifecycle, openapi, probes, providers, sessions, sharing, tasks, usage,
};
use crate::config::Role;

/// Who may call a route.
#[derive(Clone, Copy)]
pub enum Access {
    /// Anyone. The handler has no `Caller`.
    Open,
    /// A caller that has at least this role in its tenant.
    Needs(Role),
}

/// A handler, whose `#[utoipa::path]` gives its method and path, and who may call it.
pub struct Route {
    pub access: Access,
    pub handler: UtoipaMethodRouter<Arc<Server>>,
}

/// Makes a `Route` of each line. Each gets a closure, so that their temporaries do not share one stack frame.
macro_rules! table {
    ($($access:expr => $($handler:ident)::+,)*) => {
        [$((|| Route { access: $access, handler: routes!($($handler)::+) }) as fn() -> Route),*].map(|route| route()).into()
    };
}

/// Every route. One that is not listed here is neither served nor documented.
pub fn all() -> Vec<Route> {
    use Access::{Needs, Open};
    use Role::{Admin, Runner, Viewer};
    table! {
        Open => probes::health,
        Open => probes::readiness,
        Open => lifecycle::discovery,
        Open => openapi::serve,
        // These two look at the credential themselves, and take any role.
        Open => auth::sign_in::describe,
        Open => auth::sign_in::begin,
        Open => auth::sign_in::end,
        Open => auth::code_flow::start,
        Open => auth::code_flow::finish,
        Needs(Admin) => keys::list,
        Needs(Admin) => keys::create,
        Needs(Admin) => keys::revoke,
        Needs(Viewer) => harnesses::list,
        Needs(Admin) => harnesses::manage::create,
        Needs(Viewer) => harnesses::read,
        Needs(Admin) => harnesses::manage::replace,
        Needs(Admin) => harnesses::manage::delete,
        Needs(Viewer) => harnesses::events,
        Needs(Viewer) => harnesses::packages::skill_files,
        Needs(Viewer) => harnesses::packages::plugin_files,
        Needs(Viewer) => harnesses::packages::export,
        Needs(Viewer) => harnesses::models::for_harness,
        Needs(Viewer) => harnesses::manifest::read,
        Needs(Viewer) => bases::list,
        Needs(Viewer) => harnesses::models::catalog,
        Needs(Viewer) => providers::list,
        Needs(Viewer) => usage::report,
        Needs(Runner) => tasks::create,
        Needs(Viewer) => tasks::read,
        Needs(Runner) => tasks::delete,
        Needs(Viewer) => tasks::input_items,
        Needs(Runner) => tasks::cancel,
        Needs(Runner) => tasks::hand_off,
        Needs(Viewer) => sessions::list,
        Needs(Viewer) => sessions::read,
        Needs(Runner) => sessions::delete,
        Needs(Runner) => sessions::delete_trace,
        Needs(Viewer) => sessions::turns,
        Needs(Runner) => sessions::cancel,
        Needs(Viewer) => files::list,
        Needs(Viewer) => files::archive::zip,
        Needs(Runner) => sharing::publish,
        // Its answer is a link that needs no credential, so a viewer may not read it.
        Needs(Runner) => sharing::read,
        Needs(Runner) => sharing::revoke,
        // A share's id is the credential for these two.
        Open => sharing::open,
        Open => sharing::download,
        Needs(Runner) => files::uploads::create,
        Needs(Viewer) => files::uploads::read,
        Needs(Runner) => files::uploads::delete,
        Needs(Viewer) => files::uploads::content,
        Needs(Viewer) => files::content,
        Needs(Viewer) => files::preview,
    }
}

/// Serves every route, behind the check of its role.
pub fn router(server: &Arc<Server>) -> Router<Arc<Server>> {
    let mut router = OpenApiRouter::default();
    for Route { access, mut handler } in all() {
        if let Access::Needs(role) = access {
            let guard = middleware::from_fn_with_state((server.clone(), role), auth::authorize);
            // Not `layer`, which would also ask for a credential before it answers 405.
            handler = handler.map(|methods| methods.route_layer(guard));
        }
        router = router.routes(handler);
    }
    router.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    const ROLES: &str = "
        open   GET    /healthz
        open   GET    /readyz
        open   GET    /v1/uhp
        open   GET    /v1/openapi.json
        open   GET    /v1/auth
        open   POST   /v1/auth/session
        open   DELETE /v1/auth/session
        open   GET    /v1/auth/oidc
        open   GET    /v1/auth/oidc/callback
        admin  GET    /v1/keys
        admin  POST   /v1/keys
        admin  DELETE /v1/keys/{name}
        viewer GET    /v1/harnesses
        admin  POST   /v1/harnesses
        viewer GET    /v1/harnesses/{id}
        admin  PUT    /v1/harnesses/{id}
        admin  DELETE /v1/harnesses/{id}
        viewer GET    /v1/harnesses/{id}/events
        viewer GET    /v1/harnesses/{id}/skills/{name}/files
        viewer GET    /v1/harnesses/{id}/plugins/{name}/files
        viewer GET    /v1/harnesses/{id}/plugin
        viewer GET    /v1/harnesses/{id}/models
        viewer GET    /v1/harnesses/{id}/manifest
        viewer GET    /v1/bases
        viewer GET    /v1/models
        viewer GET    /v1/providers
        viewer GET    /v1/usage
        runner POST   /v1/responses
        viewer GET    /v1/responses/{id}
        runner DELETE /v1/responses/{id}
        viewer GET    /v1/responses/{id}/input_items
        runner POST   /v1/responses/{id}/cancel
        runner POST   /v1/responses/{id}/handoff
        viewer GET    /v1/sessions
        viewer GET    /v1/sessions/{id}
        runner DELETE /v1/sessions/{id}
        runner DELETE /v1/traces/{id}
        viewer GET    /v1/sessions/{id}/turns
        runner POST   /v1/sessions/{id}/cancel
        viewer GET    /v1/sessions/{id}/files
        viewer GET    /v1/sessions/{id}/files/archive
        runner POST   /v1/sessions/{id}/share
        runner GET    /v1/sessions/{id}/share
        runner DELETE /v1/sessions/{id}/share
        open   GET    /v1/shares/{id}
        open   GET    /v1/shares/{id}/files/{file_id}/content
        runner POST   /v1/files
        viewer GET    /v1/files/{id}
        runner DELETE /v1/files/{id}
        viewer GET    /v1/files/{id}/content
        viewer GET    /v1/containers/{id}/files/{file_id}/content
        viewer GET    /v1/containers/{id}/files/{file_id}/pdf
    ";

    #[test]
    fn each_route_needs_the_role_that_clients_rely_on() {
        let mut declared = Vec::new();
        for route in all() {
            let role = match route.access {
                Access::Open => "open",
                Access::Needs(role) => role.name(),
            };
            let (_, paths, _) = route.handler;
            for (path, method, _) in openapi::operations(&paths) {
                declared.push(format!("{role:6} {:6} {path}", method.to_uppercase()));
            }
        }
        assert_eq!(declared, ROLES.trim().lines().map(str::trim).collect::<Vec<_>>());
    }
}
