//! AWS credentials and signatures, from the AWS SDK.

use std::time::SystemTime;

use aws_config::Region;
use aws_config::ecs::EcsCredentialsProvider;
use aws_config::provider_config::ProviderConfig;
use aws_config::web_identity_token::WebIdentityTokenCredentialsProvider;
use aws_credential_types::Credentials;
use aws_credential_types::provider::ProvideCredentials;
use aws_sigv4::http_request::{SignableBody, SignableRequest, SigningSettings, sign};
use aws_sigv4::sign::v4;
use aws_smithy_runtime_api::client::http::{HttpConnector, HttpConnectorFuture, SharedHttpConnector, http_client_fn};
use aws_smithy_runtime_api::client::orchestrator::{HttpRequest, HttpResponse};
use aws_smithy_runtime_api::client::result::ConnectorError;
use aws_smithy_types::body::SdkBody;
use reqwest::Client;
use url::Url;

use crate::net;

/// Those of EKS Pod Identity, or else of IAM roles for service accounts.
///
/// The SDK's default chain would prefer the keys of the blob store, which are in the same environment.
pub async fn credentials(http: &Client, region: &str) -> anyhow::Result<Credentials> {
    let config = |http: Client| {
        let connector = SharedHttpConnector::new(Connector(http));
        let region = Some(Region::new(region.to_owned()));
        ProviderConfig::without_region()
            .with_region(region)
            .with_http_client(http_client_fn(move |_, _| connector.clone()))
    };
    let credentials = match std::env::var("AWS_CONTAINER_CREDENTIALS_FULL_URI") {
        Ok(agent) => {
            // The SDK takes plain HTTP only for an agent on the node. A proxy would reach its own node's.
            let is_on_node = agent.starts_with("http://");
            let http = if is_on_node { net::client().no_proxy().tls_certs_only([]).build()? } else { http.clone() };
            EcsCredentialsProvider::builder().configure(&config(http)).build().provide_credentials().await
        }
        Err(_) => {
            let provider = WebIdentityTokenCredentialsProvider::builder().configure(&config(http.clone())).build();
            provider.provide_credentials().await
        }
    };
    Ok(credentials?)
}

/// The headers that sign a POST to Bedrock.
pub fn signature(
    url: &Url,
    body: &[u8],
    region: &str,
    credentials: Credentials,
) -> anyhow::Result<Vec<(String, String)>> {
    let identity = credentials.into();
    let parameters = v4::SigningParams::builder()
        .identity(&identity)
        .region(region)
        .name("bedrock")
        .time(SystemTime::now())
        .settings(SigningSettings::default())
        .build()?;
    let request = SignableRequest::new("POST", url.as_str(), std::iter::empty(), SignableBody::Bytes(body))?;
    let (instructions, _) = sign(request, &parameters.into())?.into_parts();
    Ok(instructions.headers().map(|(name, value)| (name.to_owned(), value.to_owned())).collect())
}

/// Sends the SDK's requests with the operator's client, which knows the corporate proxy and CA.
#[derive(Clone, Debug)]
struct Connector(Client);

impl HttpConnector for Connector {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        let http = self.0.clone();
        let exchange = async move {
            let request = request.try_into_http1x()?.map(|body| body.bytes().unwrap_or_default().to_vec());
            anyhow::Ok(HttpResponse::try_from(net::exchange(&http, request).await?.map(SdkBody::from))?)
        };
        HttpConnectorFuture::new(async { exchange.await.map_err(|error| ConnectorError::io(error.into())) })
    }
}
