"""Linear laws, trees and rule lists as immutable data. Each gives an expression."""
