//! AWS Signature Version 4, for a POST to Bedrock without a query.

use aws_lc_rs::digest::{SHA256, digest};
use aws_lc_rs::hmac;
use jiff::Timestamp;
use percent_encoding::utf8_percent_encode;
use url::{Position, Url};

use super::RESERVED;
use super::identity::SigningKey;

const SIGNED_HEADERS: &str = "host;x-amz-date;x-amz-security-token";

pub fn headers(
    url: &Url,
    body: &[u8],
    region: &str,
    key: &SigningKey,
    token: &str,
    now: Timestamp,
) -> [(&'static str, String); 3] {
    let hash = |bytes: &[u8]| hex::encode(digest(&SHA256, bytes));
    let time = now.strftime("%Y%m%dT%H%M%SZ").to_string();
    let host = &url[Position::BeforeHost..Position::AfterPort];
    // Every service but S3 has the escapes of the path escaped again.
    let path =
        url.path().split('/').map(|part| utf8_percent_encode(part, RESERVED).to_string()).collect::<Vec<_>>().join("/");
    let request = format!(
        "POST\n{path}\n\nhost:{host}\nx-amz-date:{time}\nx-amz-security-token:{token}\n\n{SIGNED_HEADERS}\n{}",
        hash(body)
    );
    let scope = format!("{}/{region}/bedrock/aws4_request", &time[..8]);
    let statement = format!("AWS4-HMAC-SHA256\n{time}\n{scope}\n{}", hash(request.as_bytes()));
    let sign = |key: Vec<u8>, text: &str| {
        hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &key), text.as_bytes()).as_ref().to_vec()
    };
    let signature = hex::encode(
        scope.split('/').chain([statement.as_str()]).fold(format!("AWS4{}", key.secret).into_bytes(), sign),
    );
    [
        (
            "authorization",
            format!(
                "AWS4-HMAC-SHA256 Credential={}/{scope}, SignedHeaders={SIGNED_HEADERS}, Signature={signature}",
                key.id
            ),
        ),
        ("x-amz-date", time),
        ("x-amz-security-token", token.to_owned()),
    ]
}
