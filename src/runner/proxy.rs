//! The HTTP proxy that the Pod's programs use. It carries each connection to the broker, which decides.

use std::sync::Arc;

use axum::Router;
use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::{Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use hyper::ext::ReasonPhrase;
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncWrite, copy_bidirectional};
use tokio::net::TcpStream;

use super::Session;
use crate::link::{TUNNEL_PROTOCOL, TURN_HEADER};
use crate::net::Destination;
use crate::provider::{error_body, error_message};
use crate::text::root_cause;

trait Duplex: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Duplex for T {}

struct Refused(StatusCode, String);

impl Refused {
    fn failed(error: impl std::error::Error + 'static) -> Self {
        Self(StatusCode::BAD_GATEWAY, root_cause(&error))
    }
}

impl IntoResponse for Refused {
    fn into_response(self) -> Response {
        let mut response = (self.0, format!("{}\n", self.1)).into_response();
        // Of a refused tunnel, clients show the status line at most.
        if let Ok(reason) = ReasonPhrase::try_from(self.1) {
            response.extensions_mut().insert(reason);
        }
        response
    }
}

pub fn router(session: Arc<Session>) -> Router {
    Router::new().fallback(proxy).with_state(session)
}

async fn proxy(State(session): State<Arc<Session>>, mut request: Request) -> Result<Response, Refused> {
    let uri = request.uri().clone();
    let is_tunnel = request.method() == Method::CONNECT;
    let to = uri.host().filter(|_| is_tunnel || uri.scheme_str() == Some("http"));
    let to = to.and_then(|host| format!("{host}:{}", uri.port_u16().unwrap_or(80)).parse().ok());
    let to = to.ok_or_else(|| Refused(StatusCode::BAD_REQUEST, "This proxy takes CONNECT and http URLs".into()))?;
    let mut outside = connect(&session, &to).await?;
    if is_tunnel {
        tokio::spawn(async move {
            let mut inside = TokioIo::new(hyper::upgrade::on(request).await.ok()?);
            copy_bidirectional(&mut inside, &mut outside).await.ok()
        });
        return Ok(StatusCode::OK.into_response());
    }
    let (mut sender, connection) =
        hyper::client::conn::http1::handshake(TokioIo::new(outside)).await.map_err(Refused::failed)?;
    tokio::spawn(connection);
    *request.uri_mut() = uri.path_and_query().cloned().map(Into::into).unwrap_or_default();
    for name in ["proxy-authorization", "proxy-connection"] {
        request.headers_mut().remove(name);
    }
    Ok(sender.send_request(request).await.map_err(Refused::failed)?.map(Body::new))
}

async fn connect(session: &Session, to: &Destination) -> Result<Box<dyn Duplex>, Refused> {
    // For a CLI that calls the relay through its proxy, whatever NO_PROXY says.
    if to.host == "127.0.0.1" {
        return Ok(Box::new(TcpStream::connect(to.to_string()).await.map_err(Refused::failed)?));
    }
    let uplink = session.latest.lock().clone().filter(|uplink| !uplink.turn.is_released());
    let uplink = uplink.ok_or_else(|| Refused(StatusCode::FORBIDDEN, "No task is running in this session".into()))?;
    let request = || {
        let request =
            uplink.request(Method::GET, &format!("/uhp/v1/tunnels/{to}")).header(TURN_HEADER, &uplink.turn.id);
        request.header(header::CONNECTION, "upgrade").header(header::UPGRADE, TUNNEL_PROTOCOL)
    };
    let answer = uplink.send(request, |_| uplink.turn.stop_requested().is_none()).await.map_err(Refused::failed)?;
    match answer.status() {
        StatusCode::SWITCHING_PROTOCOLS => Ok(Box::new(answer.upgrade().await.map_err(Refused::failed)?)),
        status => Err(Refused(status, error_message(&error_body(answer).await).unwrap_or_default())),
    }
}
