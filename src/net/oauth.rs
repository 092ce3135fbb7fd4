//! Lets the `oauth2` crate use the operator's HTTP clients, which know the proxy, the CA and the address guard.

use futures::future::BoxFuture;
use oauth2::{AsyncHttpClient, HttpRequest, HttpResponse};

pub struct OAuthHttp(pub reqwest::Client);

impl<'c> AsyncHttpClient<'c> for OAuthHttp {
    type Error = reqwest::Error;
    type Future = BoxFuture<'c, reqwest::Result<HttpResponse>>;

    fn call(&'c self, request: HttpRequest) -> Self::Future {
        Box::pin(super::exchange(&self.0, request))
    }
}
