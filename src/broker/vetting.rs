//! What of a Pod's model request goes to a provider.

use axum::body::Bytes;
use serde_json::Value;

use crate::catalog::Route;
use crate::provider::{Api, Call, Hosted};
use crate::uhp;

const MAX_DEPTH: usize = 120;
/// Parsed JSON takes far more memory than its text.
const MAX_VALUES: usize = 500_000;

/// The body to send, written anew so that no provider can read it otherwise than it was read here.
/// And whether its answer is a stream. Fallbacks that would not be allowed it are dropped.
pub fn vet(call: &Call, body: &[u8], hosted: &Hosted, fallbacks: &mut Vec<Route>) -> Result<(Bytes, bool), String> {
    let api = call.api;
    uhp::check_shape(body, MAX_DEPTH, MAX_VALUES).map_err(|refusal| refusal.error.message)?;
    let mut request =
        serde_json::from_slice(body).ok().filter(Value::is_object).ok_or("The request is not a JSON object.")?;
    if let Some(what) = hosted.refusal(api, &request) {
        return Err(format!("The platform does not allow {what}."));
    }
    fallbacks.retain(|route| route.hosted().refusal(api, &request).is_none());
    // A lenient server might stream where no usage was asked for, and a background answer has none.
    if !matches!(request["stream"], Value::Null | Value::Bool(_))
        || !matches!(request["background"], Value::Null | Value::Bool(false))
    {
        return Err("'stream' must be true or false, and 'background' must not be set.".into());
    }
    if call.endpoint == "responses" && !hosted.object_ids {
        request["store"] = false.into();
    }
    // This API reports a stream's usage only if it is asked to.
    if api == Api::OpenaiChat && request["stream"] == true {
        let mut options = request["stream_options"].as_object().cloned().unwrap_or_default();
        options.insert("include_usage".into(), true.into());
        request["stream_options"] = options.into();
    }
    let is_streamed = request["stream"] == true || call.endpoint.contains(":streamGenerateContent");
    Ok((serde_json::to_vec(&request).expect("the keys are strings").into(), is_streamed))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn vetted(path: &str, body: &str) -> Result<Bytes, String> {
        let call = Call::recognise(&axum::http::Method::POST, &format!("/v1/{path}").parse().unwrap()).unwrap();
        vet(&call, body.as_bytes(), &Hosted::default(), &mut Vec::new()).map(|(body, _)| body)
    }

    #[test]
    fn no_call_goes_out_that_would_report_no_usage() {
        let chat = |body| vetted("chat/completions", body);
        assert_eq!(
            chat(r#"{"stream":true,"stream_options":1}"#).unwrap(),
            r#"{"stream":true,"stream_options":{"include_usage":true}}"#
        );
        assert_eq!(chat(r#"{"stream":false}"#).unwrap(), r#"{"stream":false}"#);
        assert!(chat(r#"{"stream":1}"#).is_err() && vetted("responses", r#"{"background":true}"#).is_err());
    }

    #[test]
    fn what_a_repeated_key_hides_is_not_sent_and_nothing_is_stored() {
        assert_eq!(
            vetted("responses", r#"{"tools":[{"type":"mcp"}],"tools":[]}"#).unwrap(),
            r#"{"tools":[],"store":false}"#
        );
    }
}
