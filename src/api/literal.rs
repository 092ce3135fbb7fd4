//! Fields that have only one value, such as `"object": "session"`.

/// Declares a type that is written as one string or boolean, and whose schema allows only that.
macro_rules! literal {
    ($visibility:vis $name:ident = $value:literal) => {
        #[derive(Clone, Copy)]
        $visibility struct $name;

        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serde::Serialize::serialize(&$value, serializer)
            }
        }

        impl utoipa::PartialSchema for $name {
            fn schema() -> utoipa::openapi::RefOr<utoipa::openapi::Schema> {
                $crate::api::literal::schema($value.into())
            }
        }

        impl utoipa::ToSchema for $name {}
    };
}
pub(super) use literal;

literal!(pub True = true);
literal!(pub False = false);

/// The schema that allows only `value`.
pub fn schema(value: serde_json::Value) -> utoipa::openapi::RefOr<utoipa::openapi::Schema> {
    use utoipa::openapi::{Object, Type};
    let kind = if value.is_boolean() { Type::Boolean } else { Type::String };
    Object::builder().schema_type(kind).enum_values(Some([value])).into()
}
