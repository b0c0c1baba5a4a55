#include "division.hpp"

#include <algorithm>
#include <initializer_list>
#include <span>

#include "tokens.hpp"

namespace spy {
namespace {

bool is_one_of(const Token& token, std::initializer_list<std::string_view> texts) {
  return std::ranges::find(texts, token.text) != texts.end();
}

bool is_boundary(const Token& token) { return is_one_of(token, {"", "\n"}); }

/// From a bracket to its partner, which lies in this direction. Stops at a boundary if there is none.
const Token* partner_of(const Token* token, int direction) {
  for (int depth = 0; !is_boundary(*token); token += direction) {
    if (is_one_of(*token, {"(", "[", "{"})) ++depth;
    if (is_one_of(*token, {")", "]", "}"})) --depth;
    if (depth == 0) break;
  }
  return token;
}

/// `(x) - y` and `(x) * y` are casts only if x is a type, and only the built-in ones are known here.
bool is_cast(const Token* open) {
  const Token* close = partner_of(open, 1);
  if (open->text != "(" || is_boundary(*close)) return false;
  const Token& next = close[1];
  if (next.is_name() || next.is_number() || is_one_of(next, {"(", "~"})) return true;
  const std::string_view name = close[-1].text;
  const Token scalar{.text = name.substr(0, name.find_last_not_of("0123456789") + 1)};
  return is_one_of(scalar, {"char", "uchar", "short", "ushort", "int", "uint", "long", "ulong", "unsigned",
                            "size_t", "float"});
}

/// The last token of the unary expression that starts here.
const Token* end_of_operand(const Token* token) {
  while (is_one_of(*token, {"-", "+", "*", "!", "~", "++", "--", "sizeof"}) || is_cast(token)) {
    if (token->text == "sizeof" && token[1].text == "(") break;
    token = partner_of(token, 1) + 1;
  }
  token = partner_of(token, 1);
  while (!is_boundary(*token)) {
    if (is_one_of(token[1], {"(", "[", "++", "--"})) {
      token = partner_of(token + 1, 1);
    } else if (is_one_of(token[1], {".", "->", "##"})) {
      token += 2;
    } else {
      break;
    }
  }
  return token;
}

/// The last token of the value that is assigned from here on.
const Token* end_of_value(const Token* token) {
  for (int open_choices = 0;; ++token) {
    token = partner_of(token, 1);
    if (is_boundary(*token)) return token;
    if (token->text == "?") ++open_choices;
    if (token[1].text == ":" && open_choices-- == 0) return token;
    if (is_boundary(token[1]) || is_one_of(token[1], {";", ",", ")", "]", "}"})) return token;
  }
}

/// The first token of the target of an assignment, given its last.
const Token* start_of_target(const Token* token) {
  while (!is_boundary(*(token = partner_of(token, -1)))) {
    const bool is_call = token->text == "(" && token[-1].is_name() && !is_one_of(token[-1], {"else", "do"});
    if (is_call || is_one_of(*token, {"[", ".", "->", "##", "++", "--"}) ||
        is_one_of(token[-1], {".", "->", "##", "*"})) {
      --token;
    } else {
      break;
    }
  }
  return token;
}

/// Whether these tokens may be evaluated twice. A function's effects are not seen.
bool can_repeat(std::span<const Token> tokens) {
  return std::ranges::none_of(
      tokens, [](const Token& token) { return is_boundary(token) || is_one_of(token, {"++", "--"}); });
}

std::string meaning_of_over(std::string_view meaning) {
  return "#undef SPY_OVER\n#define SPY_OVER " + std::string(meaning) + '\n';
}

class Rewriter {
 public:
  explicit Rewriter(std::string_view source) : source_(source), tokens_(tokens_of(source)) {
    for (const Token& token : tokens_) texts_.emplace_back(token.text);
  }

  std::string rewritten() {
    std::string result = by_reciprocal_from(0);
    for (const Token& token : std::span(tokens_).subspan(1)) {
      if (token.directive.empty() || token.directive == "define") {
        if (token.text == "/") rewrite_quotient(&token);
        if (token.text == "/=") rewrite_assignment(&token);
      } else {
        guard_condition(&token);
      }
      result.append(token.gap).append(text_of(&token));
    }
    return result;
  }

 private:
  std::string& text_of(const Token* token) { return texts_[token - tokens_.data()]; }

  /// With a #line, so that the build log gives the lines of the original.
  std::string by_reciprocal_from(size_t offset) const {
    const auto line = 1 + std::ranges::count(source_.substr(0, offset), '\n');
    return meaning_of_over("SPY_BY_RECIPROCAL") + "#line " + std::to_string(line) + '\n';
  }

  /// A condition may use a macro that divides, so from an #if to the branch that is taken SPY_OVER is `/`.
  void guard_condition(const Token* token) {
    const bool opens = token->directive.starts_with("if");
    if (opens && token->text == "#") text_of(token) = meaning_of_over("/") + '#';
    const bool branches = opens || is_one_of({.text = token->directive}, {"elif", "else", "endif"});
    if (branches && token->text == "\n")
      text_of(token) += by_reciprocal_from(token->text.data() + 1 - source_.data());
  }

  void rewrite_quotient(const Token* slash) {
    // The operator may itself be the argument of a macro.
    if (is_one_of(slash[1], {",", ")"})) return;
    const Token* last = end_of_operand(slash + 1);
    if (!can_repeat({slash, last + 1})) return;
    text_of(slash) = " SPY_OVER(";
    text_of(last) += ')';
  }

  void rewrite_assignment(const Token* sign) {
    const Token* first = start_of_target(sign - 1);
    const Token* last = end_of_value(sign + 1);
    if (!can_repeat({first, last + 1})) return;
    text_of(sign) = "=";
    for (const Token& token : std::span(first, sign)) text_of(sign).append(" ").append(token.text);
    text_of(sign) += " SPY_OVER(";
    text_of(last) += ')';
  }

  std::string_view source_;
  std::vector<Token> tokens_;
  std::vector<std::string> texts_;  ///< What each token becomes.
};

}  // namespace

std::string with_inexact_division(std::string_view source) { return Rewriter(source).rewritten(); }

}  // namespace spy
