//! OpenAI's form of a listing.

use std::num::NonZeroU32;

use axum::Json;
use serde::Deserialize;
use serde_json::{Value, json};
use utoipa::IntoParams;

const DEFAULT_PAGE: u32 = 100;
const MAX_PAGE: u32 = 1000;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Paging {
    /// The most objects to return. More than 1000 counts as 1000.
    #[param(value_type = Option<u32>, minimum = 1, default = 100)]
    limit: Option<NonZeroU32>,
    /// The id of the last object seen.
    pub after: Option<String>,
}

impl Paging {
    /// How many objects to read. It is one more than a page, which shows whether there are more.
    pub fn wanted(&self) -> u32 {
        self.limit.map_or(DEFAULT_PAGE, |limit| limit.get().min(MAX_PAGE)) + 1
    }

    pub fn page(&self, mut objects: Vec<Value>) -> Json<Value> {
        let has_more = objects.len() == self.wanted() as usize;
        objects.truncate(self.wanted() as usize - 1);
        let [first_id, last_id] = [objects.first(), objects.last()].map(|object| object.map(|object| &object["id"]));
        Json(json!({"object": "list", "data": objects, "first_id": first_id, "last_id": last_id, "has_more": has_more}))
    }
}
