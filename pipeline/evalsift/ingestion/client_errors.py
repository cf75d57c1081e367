"""Tell the error of a model's client from other text. A harness that catches one may store it in any field.

The rules read what it says. Both Python and polars use these patterns, so they have no look-around.
"""

_PROVIDERS = "openai|anthropic|litellm|gemini|openrouter|bedrock|ollama|vllm|groq|deepseek|mistral"
_ENDPOINTS = (
    rf"/chat/completions|/v1/(?:messages|responses|completions)|/api/(?:chat|generate)|:generateContent|port=11434"
    rf"|(?:{_PROVIDERS})\.(?:com|ai)|generativelanguage\."
)

OF_A_CLIENT = "|".join(
    (
        r"Error code: [45]\d\d - ",
        rf"\b(?:{_PROVIDERS}|google\.(?:genai|api_core))\.(?:\w+\.)?[A-Z]\w+: ",
        r"\b[45]\d\d (?:[A-Z_]+\. \{|Resource has been exhausted|You exceeded your current quota|API key not valid)",
        r"An error occurred \(\w+\) when calling the (?:InvokeModel|Converse)",
        r"Failed to connect to Ollama|Your credit balance is too low|Incorrect API key provided|Rate limit reached for",
        rf"(?:(?:Client|Server) [Ee]rror|HTTPS?ConnectionPool\()[^\n]*(?:{_ENDPOINTS})",
        r"connect ECONNREFUSED \S+:11434",
    )
)
"""What a model's client raises, letter for letter."""

_TOO_PLAIN = r"(?:Connection error|Request timed out)\.(?:</\w+>)?\W*$"  # a client's only if nothing else is said
_WORD = r"\w[\w./)]*"
_LABEL = rf"(?:(?:{_WORD}[ -]\(?){{0,4}}{_WORD} ?[:：\]>]|(?i:error|exception) )\W*"
_TROUBLE = r"(?:error|exception|failed|failure|失败|错误|异常)"
_CALLED = rf"(?:api|llm|model|generation|inference|provider|{_PROVIDERS})"
_CALL = rf"{_CALLED}(?:[ _]?(?:api|call|request|query|调用|请求)){{0,2}}"
_LABEL_OF_A_CALL = (
    rf"(?i:{_CALL}[ _]?{_TROUBLE}(?: after \d+ \w+| \(?[45]\d\d\)?)?"
    rf"|{_TROUBLE} (?:in|during|while|on|calling|querying|from|to (?:call|query))(?: calling| the)? {_CALL}) ?[:：\]>]"
)
_NO_SENTENCE = r" ?(?:[^\d ]|\d+(?:$|[^\d ]| (?:[^a-z]|too |rate |status ))|$)"  # as `503 means that` starts one

CAUGHT = (
    rf"^\W*(?:\w+\W+){{0,4}}Error code: [45]\d\d - [{{<]|^\W*(?:{_LABEL}){{0,3}}"
    rf"(?:AGENT ERROR: |(?:[45]\d\d )?(?:{OF_A_CLIENT})|{_TOO_PLAIN}|{_LABEL_OF_A_CALL}{_NO_SENTENCE})"
)
"""A text that opens with such an error, or with a label that names the call to the model, behind any other labels."""

OF_NO_TOOL = rf"{OF_A_CLIENT}|{_TOO_PLAIN}|AGENT ERROR: |API Error: [45]\d\d |(?i:^[^:]*\b(?:llm|model|{_PROVIDERS})\b)"
"""In such a text, what an agent would not write of a call that it made itself."""

FREE_TEXT = "text of "
"""What stands before the name of a field that held such a text, unless the name shows that the harness wrote it."""
