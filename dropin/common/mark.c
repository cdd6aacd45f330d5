// simrun looks for this text, to tell its own libraries from any other.
__attribute__((used)) static const char mark[] = MARK;
