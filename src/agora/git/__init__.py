"""Git: finding a repository, running git in it, its worktrees, trees and checkouts."""
