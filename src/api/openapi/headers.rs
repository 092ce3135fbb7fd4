//! The request headers that several routes take, for the `params` of their descriptions.

use utoipa::IntoParams;
use utoipa::openapi::path::{Parameter, ParameterIn};
use utoipa::openapi::{KnownFormat, ObjectBuilder, Required, SchemaFormat, Type};

use crate::uhp::VERSIONS;

macro_rules! header {
    ($type:ident, $name:literal, $schema:expr, $description:literal) => {
        #[doc = $description]
        pub struct $type;

        impl IntoParams for $type {
            fn into_params(_: impl Fn() -> Option<ParameterIn>) -> Vec<Parameter> {
                let parameter = Parameter::builder().name($name).parameter_in(ParameterIn::Header);
                vec![parameter.required(Required::False).description(Some($description)).schema(Some($schema)).build()]
            }
        }
    };
}

fn of_type(kind: Type) -> ObjectBuilder {
    ObjectBuilder::new().schema_type(kind)
}

header!(
    Version,
    "UHP-Version",
    of_type(Type::String).enum_values(Some(VERSIONS)),
    "The protocol version, by default the newest. Any other than these is refused with 400."
);
header!(
    IdempotencyKey,
    "Idempotency-Key",
    of_type(Type::String),
    "A request that repeats a key gets what the first one made."
);
header!(
    RetryCount,
    "X-Stainless-Retry-Count",
    of_type(Type::Integer).minimum(Some(0)),
    "Sent by the OpenAI SDKs. Above 0, it joins an identical request whose caller left unanswered."
);
header!(
    IfMatch,
    "If-Match",
    of_type(Type::String),
    "ETags, or `*`. If none is current, the request is refused with 412."
);
header!(
    LastEventId,
    "Last-Event-ID",
    of_type(Type::Integer).format(Some(SchemaFormat::KnownFormat(KnownFormat::Int64))),
    "The `sequence_number` of the last event seen. The stream starts after it."
);
