//! The parsing that several formats share.

pub mod columns;
pub mod json_item;
pub mod layout;
pub mod lenient;
pub mod member;
pub mod record;
pub mod row;
