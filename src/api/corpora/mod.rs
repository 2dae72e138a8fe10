//! The routes for corpora, their files and their documents.

pub mod corpus;
pub mod documents;
mod files;
pub mod ledger;
pub mod search;

use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::app::App;

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(corpus::list_corpora))
        .routes(routes!(corpus::get_corpus, corpus::delete_corpus))
        .routes(routes!(files::list_corpus_files))
        .routes(routes!(
            files::upload_corpus_file,
            files::get_corpus_file,
            files::delete_corpus_file
        ))
        .routes(routes!(documents::list_documents))
        .routes(routes!(documents::export_corpus))
        .routes(routes!(ledger::list_removed))
        .routes(routes!(ledger::list_changed))
}
