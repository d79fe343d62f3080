package admissionmatch

import (
	"context"
	"fmt"
	"sync"

	celast "github.com/google/cel-go/common/ast"
	celtypes "github.com/google/cel-go/common/types"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/admission"
	plugincel "k8s.io/apiserver/pkg/admission/plugin/cel"
	"k8s.io/apiserver/pkg/admission/plugin/webhook/matchconditions"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"k8s.io/apiserver/pkg/cel/environment"
)

// The environment takes time and memory to build, which commands that meet no condition must not pay.
var (
	baseEnvironment = sync.OnceValue(func() *environment.EnvSet {
		return environment.MustBaseEnvSet(environment.DefaultCompatibilityVersion())
	})
	compiler = sync.OnceValue(func() plugincel.Compiler { return plugincel.NewCompiler(baseEnvironment()) })
)

// condition is one compiled match condition.
type condition struct {
	name      string
	evaluator plugincel.ConditionEvaluator
	// reads has the variables that the expression names. A field of request is listed as request.FIELD.
	reads sets.Set[string]
	// readsContent is true if it reads more of an object than its namespace and its labels.
	readsContent bool
	compileErr   error
}

func compile(source admissionv1.MatchCondition) condition {
	compiled := compiler().CompileCELExpression((*matchconditions.MatchCondition)(&source),
		plugincel.OptionalVariableDeclarations{HasAuthorizer: true}, environment.StoredExpressions)
	if compiled.Error != nil {
		return condition{name: source.Name, compileErr: compiled.Error}
	}
	parsed, issues := baseEnvironment().StoredExpressionsEnv().Parse(source.Expression)
	if issues.Err() != nil {
		return condition{name: source.Name, compileErr: issues.Err()}
	}
	return condition{
		name:         source.Name,
		evaluator:    plugincel.NewCondition([]plugincel.CompilationResult{compiled}),
		reads:        variablesOf(parsed.NativeRep()),
		readsContent: readsContent(parsed.NativeRep()),
	}
}

func readsContent(expression *celast.AST) bool {
	for _, identifier := range celast.MatchDescendants(celast.NavigateAST(expression), celast.KindMatcher(celast.IdentKind)) {
		if name := identifier.AsIdent(); name != plugincel.ObjectVarName && name != plugincel.OldObjectVarName {
			continue
		}
		var path []string
		for parent, ok := identifier.Parent(); ok && parent.Kind() == celast.SelectKind; parent, ok = parent.Parent() {
			path = append(path, parent.AsSelect().FieldName())
		}
		if len(path) < 2 || path[0] != "metadata" || (path[1] != "namespace" && path[1] != "labels") {
			return true
		}
	}
	return false
}

func variablesOf(expression *celast.AST) sets.Set[string] {
	variables := sets.New[string]()
	for _, identifier := range celast.MatchDescendants(celast.NavigateAST(expression), celast.KindMatcher(celast.IdentKind)) {
		name := identifier.AsIdent()
		parent, hasParent := identifier.Parent()
		if name == plugincel.RequestVarName && hasParent && parent.Kind() == celast.SelectKind {
			name += "." + parent.AsSelect().FieldName()
		}
		variables.Insert(name)
	}
	return variables
}

// matchConditions follows the apiserver: one false condition excludes the request, whatever the others do, and an
// error is otherwise handled by the failure policy.
func (m *Matcher) matchConditions(ctx context.Context, request *Request, attributes admission.Attributes, seenAs schema.GroupVersionResource) Result {
	result := Result{Answer: Yes}
	var failure error
	for _, compiled := range m.conditions {
		one, err := compiled().evaluate(ctx, request, attributes, seenAs)
		switch {
		case err != nil:
			failure = err
		case one.Answer == No:
			return one
		default:
			result = both(result, one)
		}
	}
	switch {
	case failure != nil && m.webhook.FailsOpen():
		return Result{Answer: No}
	case failure != nil && result.Answer == Yes:
		return Result{Answer: No, Rejected: true, Reason: failure.Error()}
	}
	return result
}

// evaluate returns an error only if the apiserver would meet it too.
func (c condition) evaluate(ctx context.Context, request *Request, attributes admission.Attributes, seenAs schema.GroupVersionResource) (Result, error) {
	undecided := func(why string) (Result, error) {
		return Result{Reason: fmt.Sprintf("its match condition %q %s", c.name, why)}, nil
	}
	readsObjects := c.reads.HasAny(plugincel.ObjectVarName, plugincel.OldObjectVarName)
	switch {
	case c.compileErr != nil:
		// A newer apiserver may know more functions.
		return undecided("does not compile here: " + c.compileErr.Error())
	case c.readsContent && request.MetadataOnly:
		return undecided("reads the object, which is not known in full")
	case request.Anonymous && (readsObjects || c.reads.HasAny("request", "request.name")):
		return undecided("reads a name or labels that are not known")
	case readsObjects && seenAs != request.Resource:
		return undecided("reads the object after its conversion to " + seenAs.GroupVersion().String())
	case request.User == nil && c.reads.HasAny("request", "request.userInfo"):
		return undecided("depends on who sends the request")
	case c.reads.Has("request.options"):
		return undecided("depends on the options of the request")
	}

	kind := request.Kind
	if seenAs != request.Resource {
		kind = seenAs.GroupVersion().WithKind(kind.Kind)
	}
	versioned := &admission.VersionedAttributes{
		Attributes:         attributes,
		VersionedKind:      kind,
		VersionedObject:    admission.NewLazyObject(attributes.GetObject()),
		VersionedOldObject: admission.NewLazyObject(attributes.GetOldObject()),
	}
	review := plugincel.CreateAdmissionRequest(attributes, metav1.GroupVersionResource(request.Resource), metav1.GroupVersionKind(kind))
	authorizer := &requestAuthorizer{request: request}
	evaluations, _, err := c.evaluator.ForInput(ctx, versioned, review, plugincel.OptionalVariableBindings{Authorizer: authorizer},
		nil, celconfig.RuntimeCELCostBudgetMatchConditions)
	switch {
	case authorizer.couldNotAnswer:
		return undecided("asks the authorizer")
	case err != nil:
		return undecided("could not be evaluated: " + err.Error())
	case evaluations[0].Error != nil:
		return Result{}, fmt.Errorf("its match condition %q fails: %w", c.name, evaluations[0].Error)
	}
	return decided(evaluations[0].EvalResult != celtypes.False), nil
}
