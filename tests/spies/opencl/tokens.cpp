#include "tokens.hpp"

#include <algorithm>
#include <cctype>

namespace spy {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_in_name(char c) { return c == '_' || std::isalnum(static_cast<unsigned char>(c)) != 0; }
bool is_among(char c, std::string_view set) { return set.find(c) != std::string_view::npos; }

bool starts_with_number(std::string_view text) {
  if (text.starts_with('.')) text.remove_prefix(1);
  return !text.empty() && is_digit(text[0]);
}

size_t gap_length(std::string_view text, bool in_directive) {
  size_t length = 0;
  while (length < text.size()) {
    const std::string_view rest = text.substr(length);
    if (rest.starts_with("//")) {
      length += std::min(rest.find('\n'), rest.size());
    } else if (rest.starts_with("/*")) {
      length += std::min(rest.find("*/", 2), rest.size() - 2) + 2;
    } else if (rest.starts_with("\\\n")) {
      length += 2;
    } else if (is_among(rest[0], in_directive ? " \t\r" : " \t\r\n")) {
      ++length;
    } else {
      break;
    }
  }
  return length;
}

size_t token_length(std::string_view text) {
  if (text.empty()) return 0;
  size_t length = 1;
  if (starts_with_number(text)) {
    while (length < text.size() && (is_in_name(text[length]) || text[length] == '.' ||
                                    (is_among(text[length], "+-") && is_among(text[length - 1], "eEpP"))))
      ++length;
  } else if (is_in_name(text[0])) {
    while (length < text.size() && is_in_name(text[length])) ++length;
  } else if (is_among(text[0], "\"'")) {
    while (length < text.size() && text[length] != text[0] && text[length] != '\n')
      length += text[length] == '\\' ? 2 : 1;
    if (length < text.size() && text[length] == text[0]) ++length;
  } else {
    // Other long operators come apart, which does not change where an operand ends.
    for (const std::string_view pair : {"/=", "##", "->", "++", "--"})
      if (text.starts_with(pair)) length = 2;
  }
  return std::min(length, text.size());
}

std::string_view take(std::string_view& text, size_t length) {
  const std::string_view front = text.substr(0, length);
  text.remove_prefix(length);
  return front;
}

}  // namespace

bool Token::is_name() const { return !text.empty() && is_in_name(text[0]) && !is_number(); }
bool Token::is_number() const { return starts_with_number(text); }

std::vector<Token> tokens_of(std::string_view source) {
  std::vector<Token> tokens(1);
  std::string_view directive;
  do {
    const std::string_view gap = take(source, gap_length(source, !directive.empty()));
    const std::string_view text = take(source, token_length(source));
    if (text == "#" && directive.empty()) {
      const std::string_view rest = source.substr(gap_length(source, true));
      directive = rest.substr(0, token_length(rest));
    }
    tokens.push_back({gap, text, directive});
    if (text == "\n") directive = {};
  } while (!tokens.back().text.empty());
  return tokens;
}

}  // namespace spy
