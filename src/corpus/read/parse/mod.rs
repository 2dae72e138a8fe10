//! The parsing that several formats share.

pub mod columns;
pub mod http_response;
pub mod int96;
pub mod json_item;
pub mod json_values;
pub mod layout;
pub mod lenient;
pub mod member;
pub mod record;
pub mod row;
pub mod warc_record;
