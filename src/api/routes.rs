//! Every route of the API, with who may call it.

use std::sync::Arc;

use axum::{Router, middleware};
use utoipa::openapi::Paths;
use utoipa_axum::router::UtoipaMethodRouter;
use utoipa_axum::routes;

use super::auth::Access;
use super::{
    Server, auth, bases, batches, budgets, deliveries, environments, files, harnesses, keys, lifecycle, mcp, memories,
    messages, model_calls, openai, openapi, probes, providers, query, sessions, sharing, signing_keys, tasks, timeline,
    triggers, usage, users,
};
use crate::config::Role;

/// A handler, whose `#[utoipa::path]` gives its method and path, and who may call it.
pub struct Route {
    pub access: Access,
    pub handler: UtoipaMethodRouter<Arc<Server>>,
}

/// Makes a `Route` of each line, one at a time. Each has a copy of every schema that it uses, and all of them at once
/// would leave megabytes of heap behind.
macro_rules! table {
    ($($access:expr => $($handler:ident)::+,)*) => {
        [$((|| Route { access: $access, handler: routes!($($handler)::+) }) as fn() -> Route),*].into_iter().map(|route| route())
    };
}

/// Every route. One that is not listed here is neither served nor documented.
pub fn all() -> impl Iterator<Item = Route> {
    own().chain(of_openai()).chain(shared_with_openai().map(under_openai))
}

fn own() -> impl Iterator<Item = Route> {
    use Access::{AnyRole, Needs, NeedsOrOwns, Open};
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
        AnyRole => harnesses::list,
        Needs(Admin) => harnesses::manage::create,
        AnyRole => harnesses::read,
        Needs(Admin) => harnesses::manage::replace,
        Needs(Admin) => harnesses::manage::delete,
        Needs(Viewer) => harnesses::events,
        AnyRole => harnesses::packages::skill_files,
        AnyRole => harnesses::packages::plugin_files,
        AnyRole => harnesses::packages::export,
        AnyRole => harnesses::models::for_harness,
        AnyRole => harnesses::manifest::read,
        AnyRole => bases::list,
        AnyRole => harnesses::models::catalog,
        AnyRole => providers::list,
        Needs(Viewer) => usage::report,
        Needs(Viewer) => budgets::list,
        NeedsOrOwns(Runner) => tasks::create,
        NeedsOrOwns(Viewer) => tasks::read,
        NeedsOrOwns(Runner) => tasks::delete,
        NeedsOrOwns(Viewer) => tasks::input_items,
        NeedsOrOwns(Runner) => tasks::cancel,
        NeedsOrOwns(Runner) => tasks::hand_off,
        NeedsOrOwns(Viewer) => timeline::read,
        Needs(Admin) => model_calls::list,
        Needs(Admin) => model_calls::read,
        NeedsOrOwns(Runner) => messages::create,
        NeedsOrOwns(Viewer) => messages::list,
        NeedsOrOwns(Runner) => messages::withdraw,
        NeedsOrOwns(Viewer) => sessions::listing::list,
        NeedsOrOwns(Viewer) => sessions::read,
        NeedsOrOwns(Runner) => sessions::rename,
        NeedsOrOwns(Runner) => sessions::delete,
        NeedsOrOwns(Runner) => sessions::delete_trace,
        NeedsOrOwns(Viewer) => sessions::turns,
        NeedsOrOwns(Runner) => sessions::cancel,
        NeedsOrOwns(Viewer) => files::list,
        NeedsOrOwns(Viewer) => files::archive::zip,
        NeedsOrOwns(Runner) => sharing::publish,
        // Its answer is a link that needs no credential, so a viewer may not read it.
        NeedsOrOwns(Runner) => sharing::read,
        NeedsOrOwns(Runner) => sharing::revoke,
        // A share's id is the credential for these two.
        Open => sharing::open,
        Open => sharing::download,
        NeedsOrOwns(Runner) => files::uploads::create,
        NeedsOrOwns(Viewer) => files::uploads::read,
        NeedsOrOwns(Runner) => files::uploads::delete,
        NeedsOrOwns(Viewer) => files::uploads::content,
        NeedsOrOwns(Viewer) => files::content,
        NeedsOrOwns(Viewer) => files::preview,
        Needs(Runner) => auth::user_tokens::create,
        Needs(Runner) => users::delete,
        Needs(Viewer) => deliveries::list,
        Needs(Runner) => deliveries::resend,
        Open => signing_keys::list,
        Needs(Viewer) => batches::list,
        Needs(Runner) => batches::create::create,
        Needs(Viewer) => batches::read,
        Needs(Runner) => batches::delete,
        Needs(Viewer) => batches::items::list,
        Needs(Runner) => batches::steer,
        Needs(Viewer) => triggers::list,
        Needs(Viewer) => triggers::read,
        // Its signature is the credential.
        Open => triggers::webhook::receive,
        Needs(Admin) => triggers::steer,
        Needs(Viewer) => triggers::firings::list,
        Needs(Runner) => triggers::firings::create,
        Needs(Viewer) => environments::list,
        Needs(Admin) => environments::create,
        AnyRole => environments::packages::runtimes,
        Needs(Viewer) => environments::packages::check,
        Needs(Viewer) => environments::read,
        Needs(Admin) => environments::update,
        Needs(Admin) => environments::delete,
        Needs(Viewer) => environments::list_harnesses,
        Needs(Viewer) => environments::files::list,
        Needs(Viewer) => environments::files::read,
        Needs(Admin) => environments::files::write,
        Needs(Admin) => environments::files::delete,
        Needs(Admin) => environments::files::create_folder,
        Needs(Admin) => environments::import::import,
        Needs(Admin) => environments::builds::start,
        Needs(Viewer) => environments::builds::read,
        Needs(Viewer) => environments::builds::versions,
        Needs(Admin) => environments::builds::activate,
        NeedsOrOwns(Viewer) => memories::provider::list,
        NeedsOrOwns(Viewer) => memories::provider::types,
        NeedsOrOwns(Viewer) => memories::list,
        NeedsOrOwns(Runner) => memories::create,
        NeedsOrOwns(Viewer) => memories::read,
        NeedsOrOwns(Runner) => memories::update,
        NeedsOrOwns(Runner) => memories::delete,
        NeedsOrOwns(Viewer) => memories::grants,
        NeedsOrOwns(Runner) => memories::grant,
        NeedsOrOwns(Runner) => memories::revoke,
        NeedsOrOwns(Viewer) => memories::records::list,
        NeedsOrOwns(Runner) => memories::records::remember,
        NeedsOrOwns(Viewer) => memories::records::read,
        NeedsOrOwns(Runner) => memories::records::revise,
        NeedsOrOwns(Runner) => memories::records::forget,
        NeedsOrOwns(Viewer) => memories::records::history,
        NeedsOrOwns(Viewer) => memories::records::content,
        NeedsOrOwns(Runner) => memories::records::observe,
        NeedsOrOwns(Runner) => memories::records::erase,
        NeedsOrOwns(Viewer) => memories::search::recall,
        NeedsOrOwns(Viewer) => memories::search::graph,
        NeedsOrOwns(Viewer) => memories::search::prime,
        Needs(Viewer) => memories::harness::read,
        Needs(Admin) => memories::harness::update,
        // Its tools that write check the role themselves.
        NeedsOrOwns(Viewer) => mcp::serve,
    }
}

fn of_openai() -> impl Iterator<Item = Route> {
    use Access::NeedsOrOwns;
    use Role::{Runner, Viewer};
    table! {
        NeedsOrOwns(Viewer) => openai::models::list,
        NeedsOrOwns(Viewer) => openai::models::read,
        NeedsOrOwns(Runner) => openai::responses::create,
        NeedsOrOwns(Viewer) => openai::responses::read,
        NeedsOrOwns(Runner) => openai::responses::cancel,
        NeedsOrOwns(Runner) => openai::chat::create,
        NeedsOrOwns(Viewer) => openai::files::list,
        NeedsOrOwns(Viewer) => openai::containers::list,
        NeedsOrOwns(Viewer) => openai::containers::read,
        NeedsOrOwns(Runner) => openai::containers::delete,
        NeedsOrOwns(Viewer) => openai::containers::list_files,
        NeedsOrOwns(Viewer) => openai::containers::read_file,
    }
}

/// The routes whose answers have OpenAI's shape already.
fn shared_with_openai() -> impl Iterator<Item = Route> {
    use Access::NeedsOrOwns;
    use Role::{Runner, Viewer};
    table! {
        NeedsOrOwns(Runner) => tasks::delete,
        NeedsOrOwns(Viewer) => tasks::input_items,
        NeedsOrOwns(Runner) => files::uploads::create,
        NeedsOrOwns(Viewer) => files::uploads::read,
        NeedsOrOwns(Runner) => files::uploads::delete,
        NeedsOrOwns(Viewer) => files::uploads::content,
        NeedsOrOwns(Viewer) => files::content,
    }
}

fn under_openai(mut route: Route) -> Route {
    let paths = &mut route.handler.1.paths;
    for (path, mut item) in std::mem::take(paths) {
        let operations = [&mut item.get, &mut item.post, &mut item.delete].into_iter().flatten();
        operations.filter_map(|operation| operation.operation_id.as_mut()).for_each(|id| id.push_str("ForOpenai"));
        paths.insert(format!("/openai{path}"), item);
    }
    route
}

/// The names of the query parameters that a route's description has.
fn query_parameters(paths: &Paths) -> Arc<[String]> {
    let operations = openapi::operations(paths);
    let parameters = operations.iter().filter_map(|(.., operation)| operation["parameters"].as_array()).flatten();
    parameters
        .filter(|each| each["in"] == "query")
        .filter_map(|each| each["name"].as_str().map(str::to_owned))
        .collect()
}

/// Serves every route, behind the check of its role.
pub fn router(server: &Arc<Server>) -> Router<Arc<Server>> {
    let mut router = Router::new();
    for Route { access, handler: (_, paths, mut methods) } in all() {
        if !matches!(access, Access::Open) {
            let guard = middleware::from_fn_with_state((server.clone(), access), auth::authorize);
            let naming = middleware::from_fn_with_state(query_parameters(&paths), query::name_ignored);
            // Not `layer`, which would also ask for a credential before it answers 405.
            methods = methods.route_layer((guard, naming));
        }
        for path in paths.paths.keys() {
            // OpenAPI has no way to write a parameter that takes several segments.
            router = router.route(&path.replace("{path}", "{*path}"), methods.clone());
        }
    }
    router
}

#[cfg(test)]
mod tests {
    use super::*;

    const ROLES: &str = "
        open   -      GET    /healthz
        open   -      GET    /readyz
        open   -      GET    /v1/uhp
        open   -      GET    /v1/openapi.json
        open   -      GET    /v1/auth
        open   -      POST   /v1/auth/session
        open   -      DELETE /v1/auth/session
        open   -      GET    /v1/auth/oidc
        open   -      GET    /v1/auth/oidc/callback
        admin  -      GET    /v1/keys
        admin  -      POST   /v1/keys
        admin  -      DELETE /v1/keys/{name}
        viewer member GET    /v1/harnesses
        admin  -      POST   /v1/harnesses
        viewer member GET    /v1/harnesses/{id}
        admin  -      PUT    /v1/harnesses/{id}
        admin  -      DELETE /v1/harnesses/{id}
        viewer -      GET    /v1/harnesses/{id}/events
        viewer member GET    /v1/harnesses/{id}/skills/{name}/files
        viewer member GET    /v1/harnesses/{id}/plugins/{name}/files
        viewer member GET    /v1/harnesses/{id}/plugin
        viewer member GET    /v1/harnesses/{id}/models
        viewer member GET    /v1/harnesses/{id}/manifest
        viewer member GET    /v1/bases
        viewer member GET    /v1/models
        viewer member GET    /v1/providers
        viewer -      GET    /v1/usage
        viewer -      GET    /v1/budgets
        runner owner  POST   /v1/responses
        viewer owner  GET    /v1/responses/{id}
        runner owner  DELETE /v1/responses/{id}
        viewer owner  GET    /v1/responses/{id}/input_items
        runner owner  POST   /v1/responses/{id}/cancel
        runner owner  POST   /v1/responses/{id}/handoff
        viewer owner  GET    /v1/responses/{id}/timeline
        admin  -      GET    /v1/responses/{id}/model_calls
        admin  -      GET    /v1/responses/{id}/model_calls/{call_id}
        runner owner  POST   /v1/responses/{id}/messages
        viewer owner  GET    /v1/sessions/{id}/messages
        runner owner  DELETE /v1/sessions/{id}/messages/{message_id}
        viewer owner  GET    /v1/sessions
        viewer owner  GET    /v1/sessions/{id}
        runner owner  PATCH  /v1/sessions/{id}
        runner owner  DELETE /v1/sessions/{id}
        runner owner  DELETE /v1/traces/{id}
        viewer owner  GET    /v1/sessions/{id}/turns
        runner owner  POST   /v1/sessions/{id}/cancel
        viewer owner  GET    /v1/sessions/{id}/files
        viewer owner  GET    /v1/sessions/{id}/files/archive
        runner owner  POST   /v1/sessions/{id}/share
        runner owner  GET    /v1/sessions/{id}/share
        runner owner  DELETE /v1/sessions/{id}/share
        open   -      GET    /v1/shares/{id}
        open   -      GET    /v1/shares/{id}/files/{file_id}/content
        runner owner  POST   /v1/files
        viewer owner  GET    /v1/files/{id}
        runner owner  DELETE /v1/files/{id}
        viewer owner  GET    /v1/files/{id}/content
        viewer owner  GET    /v1/containers/{id}/files/{file_id}/content
        viewer owner  GET    /v1/containers/{id}/files/{file_id}/pdf
        runner -      POST   /v1/tokens
        runner -      DELETE /v1/users/{user}
        viewer -      GET    /v1/webhooks/deliveries
        runner -      POST   /v1/webhooks/deliveries/{id}/resend
        open   -      GET    /.well-known/jwks.json
        viewer -      GET    /v1/batches
        runner -      POST   /v1/batches
        viewer -      GET    /v1/batches/{name}
        runner -      DELETE /v1/batches/{name}
        viewer -      GET    /v1/batches/{name}/items
        runner -      POST   /v1/batches/{name}/actions/{action}
        viewer -      GET    /v1/triggers
        viewer -      GET    /v1/triggers/{namespace}/{name}
        open   -      POST   /v1/triggers/{namespace}/{name}
        admin  -      POST   /v1/triggers/{namespace}/{name}/actions/{action}
        viewer -      GET    /v1/triggers/{namespace}/{name}/firings
        runner -      POST   /v1/triggers/{namespace}/{name}/firings
        viewer -      GET    /v1/environments
        admin  -      POST   /v1/environments
        viewer member GET    /v1/environments/runtimes
        viewer -      GET    /v1/environments/packages/check
        viewer -      GET    /v1/environments/{id}
        admin  -      PUT    /v1/environments/{id}
        admin  -      DELETE /v1/environments/{id}
        viewer -      GET    /v1/environments/{id}/harnesses
        viewer -      GET    /v1/environments/{id}/files
        viewer -      GET    /v1/environments/{id}/files/{path}
        admin  -      PUT    /v1/environments/{id}/files/{path}
        admin  -      DELETE /v1/environments/{id}/files/{path}
        admin  -      POST   /v1/environments/{id}/directories
        admin  -      POST   /v1/environments/{id}/import
        admin  -      POST   /v1/environments/{id}/build
        viewer -      GET    /v1/environments/{id}/builds/{version}
        viewer -      GET    /v1/environments/{id}/versions
        admin  -      POST   /v1/environments/{id}/versions/{version}/activate
        viewer owner  GET    /v1/memories/providers
        viewer owner  GET    /v1/memories/types
        viewer owner  GET    /v1/memories
        runner owner  POST   /v1/memories
        viewer owner  GET    /v1/memories/{id}
        runner owner  PUT    /v1/memories/{id}
        runner owner  DELETE /v1/memories/{id}
        viewer owner  GET    /v1/memories/{id}/grants
        runner owner  POST   /v1/memories/{id}/grants
        runner owner  DELETE /v1/memories/{id}/grants/{grant_id}
        viewer owner  GET    /v1/memories/{id}/records
        runner owner  POST   /v1/memories/{id}/records
        viewer owner  GET    /v1/memories/{id}/records/{record_id}
        runner owner  PATCH  /v1/memories/{id}/records/{record_id}
        runner owner  DELETE /v1/memories/{id}/records/{record_id}
        viewer owner  GET    /v1/memories/{id}/records/{record_id}/history
        viewer owner  GET    /v1/memories/{id}/records/{record_id}/content/{index}
        runner owner  POST   /v1/memories/{id}/observe
        runner owner  POST   /v1/memories/{id}/erase
        viewer owner  POST   /v1/memories/{id}/recall
        viewer owner  POST   /v1/memories/{id}/graph
        viewer owner  GET    /v1/memories/{id}/prime
        viewer -      GET    /v1/harnesses/{id}/memories
        admin  -      PUT    /v1/harnesses/{id}/memories
        viewer owner  POST   /mcp
        viewer owner  GET    /openai/v1/models
        viewer owner  GET    /openai/v1/models/{id}
        runner owner  POST   /openai/v1/responses
        viewer owner  GET    /openai/v1/responses/{id}
        runner owner  POST   /openai/v1/responses/{id}/cancel
        runner owner  POST   /openai/v1/chat/completions
        viewer owner  GET    /openai/v1/files
        viewer owner  GET    /openai/v1/containers
        viewer owner  GET    /openai/v1/containers/{id}
        runner owner  DELETE /openai/v1/containers/{id}
        viewer owner  GET    /openai/v1/containers/{id}/files
        viewer owner  GET    /openai/v1/containers/{id}/files/{file_id}
        runner owner  DELETE /openai/v1/responses/{id}
        viewer owner  GET    /openai/v1/responses/{id}/input_items
        runner owner  POST   /openai/v1/files
        viewer owner  GET    /openai/v1/files/{id}
        runner owner  DELETE /openai/v1/files/{id}
        viewer owner  GET    /openai/v1/files/{id}/content
        viewer owner  GET    /openai/v1/containers/{id}/files/{file_id}/content
    ";

    #[test]
    fn each_route_needs_the_role_that_clients_rely_on() {
        let mut declared = Vec::new();
        for route in all() {
            let (role, also) = match route.access {
                Access::Open => ("open", "-"),
                Access::Needs(role) => (role.name(), "-"),
                Access::AnyRole => ("viewer", "member"),
                Access::NeedsOrOwns(role) => (role.name(), "owner"),
            };
            let (_, paths, _) = route.handler;
            for (path, method, _) in openapi::operations(&paths) {
                declared.push(format!("{role:6} {also:6} {:6} {path}", method.to_uppercase()));
            }
        }
        assert_eq!(declared, ROLES.trim().lines().map(str::trim).collect::<Vec<_>>());
    }
}
