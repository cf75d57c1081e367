"""The ways in which logs and settings spell a model's name."""

_COLON_PROVIDERS = {
    *("anthropic", "azure", "azure_ai", "azure_openai", "baseten", "bedrock", "bedrock_converse", "cohere"),
    *("deepseek", "fireworks", "gemini", "google", "google_genai", "google_gla", "google_vertex", "google_vertexai"),
    *("groq", "huggingface", "mistralai", "nvidia", "ollama", "openai", "openrouter", "together", "xai"),
}


def split_model(name: str | None) -> tuple[str | None, str | None]:
    """The provider and the model in `provider/model`, `provider:model` or a bare name."""
    if not name:
        return None, None
    provider, slash, model = name.partition("/")
    if slash and provider and model:
        return provider, model
    provider, _, model = name.partition(":")
    # A colon also introduces a tag or a version, as in `glm-4.7:cloud`, so only known providers are split off.
    return (provider, model) if model and provider.lower().replace("-", "_") in _COLON_PROVIDERS else (None, name)
