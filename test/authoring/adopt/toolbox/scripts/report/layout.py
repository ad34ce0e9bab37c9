def underline(text, rule):
    return f"{text}\n{rule * len(text)}"
