package admissionmatch

import (
	"context"

	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apiserver/pkg/authorization/authorizer"
)

// requestAuthorizer answers a condition's questions through Request.Authorize. CEL turns an authorizer's error into
// "not allowed", so a question that got no answer is remembered here instead.
type requestAuthorizer struct {
	request        *Request
	couldNotAnswer bool
}

func (a *requestAuthorizer) Authorize(ctx context.Context, question authorizer.Attributes) (authorizer.Decision, string, error) {
	spec, expressible := accessReview(question)
	// A condition can also ask about a ServiceAccount of its choice.
	aboutSender := a.request.User != nil && question.GetUser().GetName() == a.request.User.Username
	if a.request.Authorize == nil || !aboutSender || !expressible {
		a.couldNotAnswer = true
		return authorizer.DecisionNoOpinion, "", nil
	}
	allowed, err := a.request.Authorize(ctx, spec)
	if err != nil {
		a.couldNotAnswer = true
	}
	if allowed {
		return authorizer.DecisionAllow, "", err
	}
	return authorizer.DecisionNoOpinion, "", err
}

// accessReview is not expressible if the question has selectors.
func accessReview(question authorizer.Attributes) (spec authorizationv1.SelfSubjectAccessReviewSpec, expressible bool) {
	if !question.IsResourceRequest() {
		spec.NonResourceAttributes = &authorizationv1.NonResourceAttributes{Path: question.GetPath(), Verb: question.GetVerb()}
		return spec, true
	}
	spec.ResourceAttributes = &authorizationv1.ResourceAttributes{
		Verb:        question.GetVerb(),
		Group:       question.GetAPIGroup(),
		Version:     question.GetAPIVersion(),
		Resource:    question.GetResource(),
		Subresource: question.GetSubresource(),
		Namespace:   question.GetNamespace(),
		Name:        question.GetName(),
	}
	byField, fieldErr := question.GetFieldSelector()
	byLabel, labelErr := question.GetLabelSelector()
	return spec, len(byField)+len(byLabel) == 0 && fieldErr == nil && labelErr == nil
}
