//! Every route of the API, with who may call it.

use std::sync::Arc;

use axum::handler::Handler;
use axum::http::Method;
use axum::routing::{MethodFilter, MethodRouter, on};
use axum::{Router, middleware};

use super::{
    Server, auth, bases, files, harnesses, keys, lifecycle, probes, providers, sessions, sharing, tasks, usage,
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

/// One method of one path.
struct Route {
    access: Access,
    method: Method,
    path: &'static str,
    handler: Box<dyn FnOnce(MethodFilter) -> MethodRouter<Arc<Server>>>,
}

impl Route {
    fn new<T: 'static>(
        access: Access,
        method: Method,
        path: &'static str,
        handler: impl Handler<T, Arc<Server>>,
    ) -> Self {
        Self { access, method, path, handler: Box::new(|filter| on(filter, handler)) }
    }
}

fn all() -> Vec<Route> {
    use Access::{Needs, Open};
    use Role::{Admin, Runner, Viewer};
    vec![
        Route::new(Open, Method::GET, "/healthz", probes::health),
        Route::new(Open, Method::GET, "/readyz", probes::readiness),
        Route::new(Open, Method::GET, "/v1/uhp", lifecycle::discovery),
        Route::new(Open, Method::GET, "/v1/openapi.json", lifecycle::openapi),
        // These two look at the credential themselves, and take any role.
        Route::new(Open, Method::GET, "/v1/auth", auth::sign_in::describe),
        Route::new(Open, Method::POST, "/v1/auth/session", auth::sign_in::begin),
        Route::new(Open, Method::DELETE, "/v1/auth/session", auth::sign_in::end),
        Route::new(Open, Method::GET, "/v1/auth/oidc", auth::code_flow::start),
        Route::new(Open, Method::GET, "/v1/auth/oidc/callback", auth::code_flow::finish),
        Route::new(Needs(Admin), Method::GET, "/v1/keys", keys::list),
        Route::new(Needs(Admin), Method::POST, "/v1/keys", keys::create),
        Route::new(Needs(Admin), Method::DELETE, "/v1/keys/{name}", keys::revoke),
        Route::new(Needs(Viewer), Method::GET, "/v1/harnesses", harnesses::list),
        Route::new(Needs(Admin), Method::POST, "/v1/harnesses", harnesses::manage::create),
        Route::new(Needs(Viewer), Method::GET, "/v1/harnesses/{id}", harnesses::read),
        Route::new(Needs(Admin), Method::PUT, "/v1/harnesses/{id}", harnesses::manage::replace),
        Route::new(Needs(Admin), Method::DELETE, "/v1/harnesses/{id}", harnesses::manage::delete),
        Route::new(Needs(Viewer), Method::GET, "/v1/harnesses/{id}/events", harnesses::events),
        Route::new(
            Needs(Viewer),
            Method::GET,
            "/v1/harnesses/{id}/skills/{name}/files",
            harnesses::packages::skill_files,
        ),
        Route::new(
            Needs(Viewer),
            Method::GET,
            "/v1/harnesses/{id}/plugins/{name}/files",
            harnesses::packages::plugin_files,
        ),
        Route::new(Needs(Viewer), Method::GET, "/v1/harnesses/{id}/plugin", harnesses::packages::export),
        Route::new(Needs(Viewer), Method::GET, "/v1/harnesses/{id}/models", harnesses::models),
        Route::new(Needs(Viewer), Method::GET, "/v1/harnesses/{id}/manifest", harnesses::manifest::read),
        Route::new(Needs(Viewer), Method::GET, "/v1/bases", bases::list),
        Route::new(Needs(Viewer), Method::GET, "/v1/models", harnesses::catalog),
        Route::new(Needs(Viewer), Method::GET, "/v1/providers", providers::list),
        Route::new(Needs(Viewer), Method::GET, "/v1/usage", usage::report),
        Route::new(Needs(Runner), Method::POST, "/v1/responses", tasks::create),
        Route::new(Needs(Viewer), Method::GET, "/v1/responses/{id}", tasks::read),
        Route::new(Needs(Runner), Method::DELETE, "/v1/responses/{id}", tasks::delete),
        Route::new(Needs(Viewer), Method::GET, "/v1/responses/{id}/input_items", tasks::input_items),
        Route::new(Needs(Runner), Method::POST, "/v1/responses/{id}/cancel", tasks::cancel),
        Route::new(Needs(Runner), Method::POST, "/v1/responses/{id}/handoff", tasks::hand_off),
        Route::new(Needs(Viewer), Method::GET, "/v1/sessions", sessions::list),
        Route::new(Needs(Viewer), Method::GET, "/v1/sessions/{id}", sessions::read),
        Route::new(Needs(Runner), Method::DELETE, "/v1/sessions/{id}", sessions::delete),
        Route::new(Needs(Runner), Method::DELETE, "/v1/traces/{id}", sessions::delete),
        Route::new(Needs(Viewer), Method::GET, "/v1/sessions/{id}/turns", sessions::turns),
        Route::new(Needs(Runner), Method::POST, "/v1/sessions/{id}/cancel", sessions::cancel),
        Route::new(Needs(Viewer), Method::GET, "/v1/sessions/{id}/files", files::list),
        Route::new(Needs(Viewer), Method::GET, "/v1/sessions/{id}/files/archive", files::archive::zip),
        Route::new(Needs(Runner), Method::POST, "/v1/sessions/{id}/share", sharing::publish),
        // Its answer is a link that needs no credential, so a viewer may not read it.
        Route::new(Needs(Runner), Method::GET, "/v1/sessions/{id}/share", sharing::read),
        Route::new(Needs(Runner), Method::DELETE, "/v1/sessions/{id}/share", sharing::revoke),
        // A share's id is the credential for these two.
        Route::new(Open, Method::GET, "/v1/shares/{id}", sharing::open),
        Route::new(Open, Method::GET, "/v1/shares/{id}/files/{file_id}/content", sharing::download),
        Route::new(Needs(Runner), Method::POST, "/v1/files", files::uploads::create),
        Route::new(Needs(Viewer), Method::GET, "/v1/files/{id}", files::uploads::read),
        Route::new(Needs(Runner), Method::DELETE, "/v1/files/{id}", files::uploads::delete),
        Route::new(Needs(Viewer), Method::GET, "/v1/files/{id}/content", files::uploads::content),
        Route::new(Needs(Viewer), Method::GET, "/v1/containers/{id}/files/{file_id}/content", files::content),
        Route::new(Needs(Viewer), Method::GET, "/v1/containers/{id}/files/{file_id}/pdf", files::preview),
    ]
}

/// Serves every route, behind the check of its role.
pub fn router(server: &Arc<Server>) -> Router<Arc<Server>> {
    let mut router = Router::new();
    for route in all() {
        let mut handler = (route.handler)(route.method.try_into().expect("it is a standard method"));
        if let Access::Needs(role) = route.access {
            // Not `layer`, which would also ask for a credential before it answers 405.
            handler = handler.route_layer(middleware::from_fn_with_state((server.clone(), role), auth::authorize));
        }
        router = router.route(route.path, handler);
    }
    router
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
            declared.push(format!("{role:6} {:6} {}", route.method.as_str(), route.path));
        }
        assert_eq!(declared, ROLES.trim().lines().map(str::trim).collect::<Vec<_>>());
    }
}
