//! The routes for tokenizers. `hub` has its own, since the Hub's protocol is not part of the
//! OpenAPI document.

mod encoding;
pub mod hub;
mod imports;
mod loading;
mod tokenizer;
mod vocabulary;

use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::app::App;

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(tokenizer::list_tokenizers))
        .routes(routes!(tokenizer::get_tokenizer, tokenizer::delete_tokenizer))
        .routes(routes!(tokenizer::download_tokenizer_file))
        .routes(routes!(tokenizer::download_tokenizer_archive))
        .routes(routes!(tokenizer::list_tokenizer_metrics))
        .routes(routes!(imports::import_hub_tokenizer))
        .routes(routes!(imports::upload_tokenizer))
        .routes(routes!(imports::keep_sweep_point))
        .routes(routes!(encoding::encode))
        .routes(routes!(encoding::decode))
        .routes(routes!(encoding::heal))
        .routes(routes!(vocabulary::list_vocabulary))
        .routes(routes!(vocabulary::get_transfer))
}
