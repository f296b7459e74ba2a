"""A critic with one value for each user, fitted to the choices seen in practice."""

import math

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

import abm
from policies.gac.graph import Graph, State
from policies.reach import reach_of, within_one

FIRST_BLUR, LEAST_BLUR = 0.1, 0.01


class UserCritic(nn.Module):
    """Predicts each user's choice from their offer and their influencers' last choices, as a logit model.

    Before any training, all options count alike and so do all of a user's influencers.

    Attributes:
        leanings: The per-user vectors: how much each user seems to like each option, in money.
        pulls: The rest of those vectors: how much each of a user's influencers seems to sway them.
        inertia: The appeal of repeating one's last choice.
        log_blur: The logarithm of the logit's scale, in money: how far off a price is apt to be.
        reach: What each adopter is worth, in adopters, as of the last `update_reach`.
    """

    reach: Tensor

    def __init__(self, graph: Graph) -> None:
        super().__init__()
        self.graph = graph
        self.leanings = nn.Parameter(torch.zeros(graph.n_users, graph.n_options))
        self.pulls = nn.Parameter(torch.tensor(0.8 * graph.topology.inverse_in_degree(), dtype=torch.float32))
        self.inertia = nn.Parameter(torch.zeros(()))
        self.log_blur = nn.Parameter(torch.tensor(math.log(FIRST_BLUR)))
        self.update_reach()

    def appeal(self, choices: Tensor) -> Tensor:
        """Return the appeal of each option after these choices, as [users, options, batch]."""
        chosen = torch.zeros(len(choices), self.graph.n_options, choices.shape[1], device=choices.device)
        chosen.scatter_(1, choices.unsqueeze(1), 1)
        return self.graph.influencers.total(chosen, self.pulls) + self.leanings.unsqueeze(2) + self.inertia * chosen

    @torch.no_grad()
    def prices(self, choices: Tensor) -> Tensor:
        """Return the offer that each user is as likely to take as not; negative if they would adopt unpaid."""
        appeal, blur = self.appeal(choices), self.log_blur.exp()
        return (appeal[:, abm.TARGET + 1 :] / blur).logsumexp(dim=1) * blur - appeal[:, abm.TARGET]

    def surprise(self, choices: Tensor, answers: State) -> Tensor:
        """Return the negative log-likelihood of the answers that followed `choices`, per state of the batch."""
        appeal, blur = self.appeal(choices), self.log_blur.exp()
        appeal[:, abm.TARGET] += answers.offers
        # Measured in money, the gradients keep their size as the blur shrinks.
        return cross_entropy(appeal / blur, answers.choices, reduction="none").sum() * blur.detach() / choices.shape[1]

    @torch.no_grad()
    def keep_in_bounds(self) -> None:
        self.pulls.clamp_(0, 1)
        self.log_blur.clamp_(min=math.log(LEAST_BLUR))

    def update_reach(self) -> None:
        network = self.graph.topology
        reach = reach_of(network, within_one(network, self.pulls.numpy(force=True)))
        self.reach = torch.tensor(reach, device=self.graph.device)
