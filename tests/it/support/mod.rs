mod database;
mod hold;
mod http;
mod server;
pub mod text;

pub use hold::Hold;
pub use http::Reply;
pub use server::{Server, eventually, files_under, plain_contents};
